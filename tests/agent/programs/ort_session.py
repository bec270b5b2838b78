"""Runs a small ONNX Runtime model and prints, as JSON, its result and what its options read as.

Under "has_arena" is what the runtime itself says of the session's allocator.

Usage: ort_session.py default|options|keyword|subclass|copied|on|off|shared [shrink]
"""

import hashlib
import json
import sys

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

SHRINK_KEY = "memory.enable_memory_arena_shrinkage"
FEED = {"x": np.random.default_rng(0).random((256, 256), np.float32)}


def make_model():
    nodes = [helper.make_node("Tanh", ["x"], ["t"]), helper.make_node("MatMul", ["t", "x"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [256, 256]) for name in "xy")
    graph = helper.make_graph(nodes, "model", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()


class OwnSession(onnxruntime.InferenceSession):
    pass


def make_session(how):
    model = make_model()
    if how == "default":
        return onnxruntime.InferenceSession(model)
    if how == "subclass":
        return OwnSession(model, None, providers=["CPUExecutionProvider"])
    if how == "keyword":
        return onnxruntime.InferenceSession(path_or_bytes=model, sess_options=options)
    if how == "copied":
        return onnxruntime.InferenceSession(model, make_session("options").get_session_options())
    if how in ("on", "off"):
        options.enable_cpu_mem_arena = how == "on"
    if how == "shared":
        options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(model, options)


def run_bound(session, run_options):
    binding = session.io_binding()
    binding.bind_cpu_input("x", FEED["x"])
    binding.bind_output("y")
    session.run_with_iobinding(binding, run_options)
    return binding.copy_outputs_to_cpu()


def outcome(run, *arguments):
    try:
        return hashlib.sha256(run(*arguments)[0]).hexdigest()
    except Exception as error:
        return f"failed: {error}"


def has_arena(session):
    """The runtime refuses to shrink any other allocator. This goes past Tenure's wrapper."""
    probe = onnxruntime.RunOptions()
    add_entry = type(probe).add_run_config_entry
    getattr(add_entry, "__wrapped__", add_entry)(probe, SHRINK_KEY, "cpu:0")
    return "arena" not in outcome(session.run, None, FEED, probe)


options = onnxruntime.SessionOptions()
options.logid = "own options"
session = make_session(sys.argv[1])
used = session.get_session_options()

run_options = onnxruntime.RunOptions()
run_options.add_run_config_entry(SHRINK_KEY, "cpu:0" if "shrink" in sys.argv else "")
facts = {
    "has_arena": has_arena(session),
    "reads_as": [options.enable_cpu_mem_arena, used.enable_cpu_mem_arena, used.logid],
    "result": outcome(session.run, None, FEED, run_options),
    "bound": outcome(run_bound, session, run_options),
    "shrink": run_options.get_run_config_entry(SHRINK_KEY),
}
run_options.terminate = True
print(json.dumps({**facts, "terminated": outcome(session.run, None, FEED, run_options)}))
