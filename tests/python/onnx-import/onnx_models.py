"""Models for the tests: written as text, or from the onnx package."""

from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.parser
from tenure_onnx.model import trace_model

PACKAGED = Path(onnx.__file__).parent / "backend/test/data"
SQUEEZENET = PACKAGED / "light/light_squeezenet.onnx"


def save(folder, text, name="model.onnx"):
    header = '<ir_version: 9, opset_import: ["": 19, "other": 1]>'
    onnx.save(onnx.parser.parse_model(header + text), folder / name)
    return folder / name


@dataclass
class Row:
    lower: int
    upper: int
    in_place: str
    type: str
    size: int

    def overlaps(self, other):
        return self.lower < other.upper and other.lower < self.upper


class Imported(dict):
    """The rows of a model, by id."""

    def __init__(self, path, *bindings):
        timeline = trace_model(path, list(bindings))
        rows = list(timeline.rows())[1:]
        for (name, lower, upper, size, _, in_place), storage in zip(
            rows, timeline.arena(), strict=True
        ):
            self[name] = Row(lower, upper, in_place, storage.type_name, size)
        self.weight_bytes = sum(weight.size_bytes for weight in timeline.weights)
        self.step_count = len(timeline.steps)


def disagreements_with_a_real_run(path, rows, feeds):
    """Runs the model with every planned tensor as an output, and compares the types."""
    import onnxruntime

    model = onnx.load(path)
    names = [name for name in rows if name not in feeds]
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    arrays = onnxruntime.InferenceSession(model.SerializeToString(), options).run(names, feeds)
    found = (f"{array.dtype}[{','.join(map(str, array.shape))}]" for array in arrays)
    pairs = zip(names, found, strict=True)
    return [(name, rows[name].type, real) for name, real in pairs if rows[name].type != real]
