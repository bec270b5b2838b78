"""Runs a small ONNX Runtime model and prints, as JSON, its result and whether it had an arena.

Usage: ort_session.py default|options|keyword|subclass [shrink]
"""

import json
import sys

import numpy as np
import onnxruntime
from onnx import TensorProto, helper


def make_model():
    nodes = [helper.make_node("Tanh", ["x"], ["t"]), helper.make_node("MatMul", ["t", "x"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [256, 256]) for name in "xy")
    graph = helper.make_graph(nodes, "model", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()


class OwnSession(onnxruntime.InferenceSession):
    pass


options = onnxruntime.SessionOptions()
options.logid = "own options"
session = {
    "default": lambda model: onnxruntime.InferenceSession(model),
    "options": lambda model: onnxruntime.InferenceSession(model, options),
    "keyword": lambda model: onnxruntime.InferenceSession(
        path_or_bytes=model, sess_options=options
    ),
    "subclass": lambda model: OwnSession(model, None, providers=["CPUExecutionProvider"]),
}[sys.argv[1]](make_model())

run_options = onnxruntime.RunOptions()
if "shrink" in sys.argv:
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
run_options.add_run_config_entry("own.entry", "kept")
x = np.random.default_rng(0).random((256, 256), np.float32)
[y] = session.run(None, {"x": x}, run_options)

used = session.get_session_options()
facts = {
    "sum": float(y.sum()),
    "logid": used.logid,
    "entry": run_options.get_run_config_entry("own.entry"),
}
print(json.dumps({"arena": used.enable_cpu_mem_arena, **facts}))
