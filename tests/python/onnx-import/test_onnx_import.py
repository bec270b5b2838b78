"""Sizes, lifetimes and sharing that the importer finds in straight-line graphs."""

import re

import numpy as np
import onnx
import pytest
from onnx_models import PACKAGED, SQUEEZENET, Imported, disagreements_with_a_real_run, save
from tenure_onnx.dimensions import DimensionError
from tenure_onnx.tensors import ModelError


def test_a_view_has_no_row_and_keeps_its_source_alive(tmp_path):
    text = """m (float[4,1,32] x) => (float[4,32] y) {
        a = Softmax(x)
        flat = Flatten(a)
        turned = Transpose<perm=[1,0,2]>(a)
        same = Cast<to=1>(flat)
        b = Transpose<perm=[2,1,0]>(turned)
        y = Softmax(same) }"""
    rows = Imported(save(tmp_path, text))
    assert list(rows) == ["x", "a", "b", "y"]
    assert rows["a"].upper == rows["y"].lower + 1
    assert rows["y"].upper == rows.step_count


def test_only_a_dying_input_of_the_same_size_is_overwritten(tmp_path):
    text = """m (float[4,32] x, float[32] row) => (double[4,32] wide, float[4,32] kept) {
        a = Relu(x)
        flat = Flatten(a)
        b = Sigmoid(a)
        c = Add(row, flat)
        kept = Softmax(b)
        d = Mul(kept, c)
        wide = Cast<to=11>(d) }"""
    rows = Imported(save(tmp_path, text))
    assert {name: row.in_place for name, row in rows.items() if row.in_place} == {
        "a": "x",
        "c": "a",
        "d": "c",
    }


def test_weights_count_once_as_they_are_after_folding(tmp_path):
    text = """m (float[1,2] x) => (float[1,2] y)
        <float[2,2] w = {1,2,3,4}, int8[2] narrow = {1,2}, float[3] unused = {1,2,3}> {
        bias = Cast<to=1>(narrow)
        again = Identity(w)
        a = MatMul(x, w)
        b = MatMul(a, again)
        y = Add(b, bias) }"""
    rows = Imported(save(tmp_path, text))
    assert rows.weight_bytes == 16 + 8
    assert list(rows) == ["x", "a", "b", "y"]


def test_a_quantized_weight_is_expanded_just_before_its_use(tmp_path):
    text = """m (float[1,2] x) => (float[1,2] y) <int8[2,2] w = {1,2,3,4}, float scale = {1}> {
        first = DequantizeLinear(w, scale)
        second = DequantizeLinear(w, scale)
        a = MatMul(x, first)
        y = MatMul(a, second) }"""
    rows = Imported(save(tmp_path, text))
    assert rows.weight_bytes == 4 + 4
    assert not rows["first"].overlaps(rows["second"])


def test_large_external_weights_need_not_be_present(tmp_path):
    model = onnx.load(save(tmp_path, "m (float[1,512] x) => (float[1,512] y) { y = MatMul(x, w) }"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.zeros((512, 512), "f"), "w"))
    onnx.save(model, tmp_path / "outer.onnx", save_as_external_data=True, location="data")
    (tmp_path / "data").unlink()
    assert Imported(tmp_path / "outer.onnx").weight_bytes == 1 << 20


def test_narrow_types_are_packed_and_rows_are_padded(tmp_path):
    text = "m (int4[1001] a, bool[65] b, complex128[4] c, float[0,9] d) => (bool[65] b) {}"
    rows = Imported(save(tmp_path, text))
    assert [row.size for row in rows.values()] == [512, 128, 64, 0]


def test_computed_shapes_match_a_real_run(tmp_path):
    text = """m (float[batch,length,12] x) => (float[] y)
        <int64 zero = {0}, int64 one = {1}, int64[2] heads = {3,-1}, int64[1] last = {-1}> {
        shape = Shape(x)
        front = Shape<end=-1>(x)
        split = Concat<axis=0>(front, heads)
        parts = Reshape(x, split)
        turned = Transpose<perm=[0,2,1,3]>(parts)
        length = Gather(shape, one)
        places = Range(zero, length, one)
        taken = NonZero(places)
        wanted = Concat<axis=0>(front, last)
        open = Equal(wanted, last)
        target = Where(open, one, wanted)
        column = Unsqueeze(places, last)
        y2 = Expand(column, target)
        y = Cast<to=1>(y2) }"""
    path = save(tmp_path, text)
    rows = Imported(path, "batch=2,length=5")
    assert rows["turned"].type == "float32[2,3,5,4]"
    assert disagreements_with_a_real_run(path, rows, {"x": np.zeros((2, 5, 12), "f")}) == []


def test_a_packaged_model_matches_a_real_run():
    feeds = {"data_0": np.zeros((1, 3, 224, 224), "f")}
    rows = Imported(SQUEEZENET)
    assert len(rows) > 60
    assert disagreements_with_a_real_run(SQUEEZENET, rows, feeds) == []


def test_every_packaged_model_imports_or_says_why_not():
    refusals = {}
    for path in PACKAGED.rglob("*.onnx"):
        try:
            assert Imported(path)
        except ModelError as error:
            refusals[path] = str(error)
    assert not any(path.parent.name == "light" for path in refusals)
    assert all(re.search("strings|--dim", reason) for reason in refusals.values()), refusals
    resnet = Imported(PACKAGED / "light/light_resnet50.onnx")
    assert resnet.weight_bytes // 4_000_000 == 25  # Million parameters.


def test_functions_are_expanded(tmp_path):
    text = """m (float[8] x) => (float[] y) { y = other.Twice(x) }
        <domain: "other", opset_import: ["": 19]> Twice (a) => (b) { b = Concat<axis=0>(a, a) }"""
    assert Imported(save(tmp_path, text))["y"].type == "float32[16]"


OPEN = """m (float[batch,?] x, float["past + 1"] mask, float[past] cache) => (float[] y) {
    y = Unique<axis=1>(x) }"""


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ([], "--dim batch=SIZE --dim x:1=SIZE --dim 'past + 1=SIZE' --dim past=SIZE"),
        (["batch=2", "x:1=3", "past=4"], "Unique 'y' is known only at run time"),
        (["batch=2", "x:1=3", "past=4"], "--dim y:1=SIZE"),
        (["bach=2"], "no dimension 'bach'; it has batch, past + 1, past"),
        (["batch=2,x:1=3,past=4,y:1=6,z:0=1"], "is called z:0"),
        (["batch=2", "batch=3"], "two sizes"),
        *(([bad], "a whole number") for bad in ["batch", "batch=-1", "batch=1.5", "=4", "batch="]),
    ],
)
def test_a_dimension_is_named_with_its_flag(tmp_path, bindings, message):
    with pytest.raises(DimensionError, match=re.escape(message)):
        Imported(save(tmp_path, OPEN), *bindings)


def test_flags_bind_names_axes_and_formulas(tmp_path):
    rows = Imported(save(tmp_path, OPEN), "batch=2", "x:1=3", "past=4", "y:1=6")
    types = [row.type for row in rows.values()]
    assert types == ["float32[2,3]", "float32[5]", "float32[4]", "float32[2,6]"]


def test_nonzero_is_as_large_as_it_can_be_unless_bound(tmp_path):
    path = save(tmp_path, "m (bool[4,5] x) => (int64[] y) { y = NonZero(x) }")
    assert Imported(path)["y"].type == "int64[2,20]"
    assert Imported(path, "y:1=3")["y"].type == "int64[2,3]"


def test_a_flag_can_replace_a_fixed_size_of_an_input(tmp_path):
    path = save(tmp_path, "m (float[1,16] x) => (float[1,16] y) { y = Softmax(x) }")
    assert Imported(path, "x:0=8")["y"].type == "float32[8,16]"


def test_a_foreign_operator_takes_its_declared_shape(tmp_path):
    text = 'm (float[n] x) => (float16["2*n",3] y) { y = other.Magic(x) }'
    assert Imported(save(tmp_path, text), "n=5")["y"].type == "float16[10,3]"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = other.Magic(x) y = Relu(a)", "'a' from other.Magic 'a'"),
        ("y = MatMul(x, x)", "MatMul 'y' cannot take the shapes [2, 3]"),
        ("s = Constant<value_ints=[7]>() y = Reshape(x, s)", "Reshape 'y' cannot"),
        ("y = Relu(a) a = Relu(x)", "'a' is read before"),
        ("y = Shape()", "Shape 'y'"),
        ("s = Constant<value_ints=[4611686018427387904,2,3]>() y = Expand(x, s)", "over the limit"),
        ("y = Cast<to=8>(x)", "strings"),
    ],
)
def test_a_fault_in_the_graph_names_its_node(tmp_path, body, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        Imported(save(tmp_path, f"m (float[2,3] x) => (float[] y) {{ {body} }}"))


def test_a_damaged_file_is_imported_or_refused(tmp_path):
    whole = save(tmp_path, OPEN).read_bytes()
    cut = [whole[:end] for end in range(len(whole))]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :] for at in range(len(whole))]
    refusals = 0
    for contents in cut + flipped:
        (tmp_path / "damaged.onnx").write_bytes(contents)
        try:
            Imported(tmp_path / "damaged.onnx", "batch=2,x:1=3,past=4,y:1=6")
        except ModelError:
            refusals += 1
    assert refusals > len(whole)
