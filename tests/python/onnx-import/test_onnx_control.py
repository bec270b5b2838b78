"""Subgraphs and sequences."""

import pytest
from onnx_models import Imported, save
from tenure_onnx.tensors import ModelError

BRANCHES = """y = If(flag) <
    then_branch = t () => (float[] out) { wide = Concat<axis=0>(x, x) out = Relu(x) },
    else_branch = e () => (float[] out) { other = Softmax(x) out = Relu(other) } >"""


def test_a_known_condition_plans_one_branch(tmp_path):
    text = f"""m (float[n] x) => (float[] y) <int64 eight = {{8}}> {{
        size = Size(x) flag = Equal(size, eight) {BRANCHES} }}"""
    path = save(tmp_path, text)
    assert "wide" in Imported(path, "n=8").keys() - Imported(path, "n=9").keys()
    assert "other" in Imported(path, "n=9").keys() - Imported(path, "n=8").keys()


def test_both_branches_of_an_open_condition_share_room(tmp_path):
    rows = Imported(save(tmp_path, f"m (float[8] x, bool flag) => (float[] y) {{ {BRANCHES} }}"))
    assert rows["y"].type == "float32[8]"
    assert not rows["wide"].overlaps(rows["other"])
    assert rows["out"].in_place == ""
    assert all(rows[name].overlaps(rows["y"]) for name in ("x", "out", "out#2"))


def loop(folder, count, step="Add(state, a)"):
    text = f"""m (float[8] x, float[8] outer, int64 given) => (float[] last, float[] all)
        <int64 five = {{5}}> {{
        last, all = Loop({count}, , x) <body = b (int64 i, bool go, float[] state)
            => (bool go_on, float[] next, float[] each) {{
            a = Relu(outer) next = {step} each = Softmax(next) go_on = Identity(go) }} > }}"""
    return save(folder, text)


def test_a_loop_keeps_what_the_next_iteration_reads(tmp_path):
    rows = Imported(loop(tmp_path, "five"))
    assert rows["all"].type == "float32[5,8]"
    assert rows["a"].in_place == ""
    assert rows["next"].in_place == "a"
    assert rows["outer"].upper > rows["each"].upper
    assert rows["all"].lower < rows["a"].lower


def test_an_open_trip_count_is_a_dimension(tmp_path):
    with pytest.raises(ModelError, match="--dim all:0=SIZE"):
        Imported(loop(tmp_path, "given"))
    assert Imported(loop(tmp_path, "given"), "all:0=7")["all"].type == "float32[7,8]"


def test_a_growing_state_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"'last' from \[8\] to \[16\]"):
        Imported(loop(tmp_path, "five", "Concat<axis=0>(state, a)"))


def test_a_scan_slices_and_stacks_along_its_axes(tmp_path):
    text = """m (float[3] first, float[3,7] x) => (float[] sum, float[] all) {
        sum, all = Scan(first, x) <num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1],
            body = b (float[] state, float[] item) => (float[] next, float[] twice) {
            next = Add(state, item) twice = Concat<axis=0>(next, next) } > }"""
    rows = Imported(save(tmp_path, text))
    assert (rows["item"].type, rows["all"].type) == ("float32[3]", "float32[6,7]")


def test_a_sequence_keeps_its_tensors_alive(tmp_path):
    text = """m (float[2,7] x) => (float[] y) <int64 three = {3}, int64 zero = {0}> {
        parts = SplitToSequence<axis=-1>(x, three)
        head = SequenceAt(parts, zero)
        a = Relu(head)
        fewer = SequenceErase(parts)
        more = SequenceInsert(fewer, a, zero)
        y = ConcatFromSequence<axis=1, new_axis=1>(more) }"""
    rows = Imported(save(tmp_path, text))
    assert (rows["parts[2]"].type, rows["y"].type) == ("float32[2,1]", "float32[2,3,3]")
    assert rows["a"].in_place == ""
    assert rows["parts[0]"].overlaps(rows["y"])
    assert not rows["parts[2]"].overlaps(rows["y"])
