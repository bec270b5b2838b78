"""The heap stands in for ONNX Runtime's CPU arena behind its C API."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest
from launching import run
from onnx import TensorProto, helper

PROGRAM = [sys.executable, "-I", Path(__file__).parent / "programs" / "ort_native.py"]
PACKAGE = Path(importlib.util.find_spec("onnxruntime").origin).parent
LIBRARY = next(PACKAGE.glob("capi/libonnxruntime.so.*"))


@pytest.fixture
def model(tmp_path):
    nodes = [helper.make_node("Tanh", ["x"], ["t"]), helper.make_node("MatMul", ["t", "x"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [256, 256]) for name in "xy")
    graph = helper.make_graph(nodes, "model", [x], [y])
    made = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (tmp_path / "model.onnx").write_bytes(made.SerializeToString())
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("is_linked", [False, True], ids=["opened", "linked"])
def test_only_an_arena_that_was_chosen_stays_and_all_else_is_the_same(build, model, is_linked):
    choices = {"none": False, "default": False, "on": True, "copied": False, "shared": True}
    command = [*PROGRAM, "" if is_linked else LIBRARY, model, *choices]
    env = {"LD_PRELOAD": LIBRARY} if is_linked else {}
    plain = json.loads(run(command, env, model.parent).check().output)
    for facts in plain:
        assert facts["has_arena"] and facts["bound"] is None and facts["profiles"] == 1
        assert "terminate" in facts["terminated"] and " " not in facts["result"]
    managed = run(build.tenure_run(*command), env, model.parent).check()
    kept = zip(plain, choices.values(), strict=True)
    assert json.loads(managed.output) == [{**facts, "has_arena": stays} for facts, stays in kept]
    assert "ONNX Runtime" not in managed.errors


def test_a_second_copy_keeps_its_arena_and_the_summary_says_so(build, model):
    copy = model.with_name(LIBRARY.name)
    copy.write_bytes(LIBRARY.read_bytes())
    command = build.tenure_run(*PROGRAM, copy, model, "default")
    result = run(command, {"LD_PRELOAD": LIBRARY}, model.parent).check()
    assert json.loads(result.output)[0]["has_arena"]
    assert "ONNX Runtime's C library keeps" in result.errors
