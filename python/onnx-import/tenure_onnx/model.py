"""Walks a model's nodes in the order of its file, and notes what each one touches."""

from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, NodeProto

from . import control, sequences
from .dimensions import DimensionError, Dimensions, flags_for, listed, open_dimensions
from .frame import Frame, Run
from .inference import Inference
from .nodes import run_tensor_node
from .operators import describe, standard_name
from .tensors import Guess, ModelError, new_tensor
from .timeline import Timeline
from .weights import constant_of

# What Python raises when a node lacks an input or attribute that its operator must have.
MALFORMED = (LookupError, ValueError, TypeError, OverflowError)


def load(path: Path) -> ModelProto:
    try:
        if path.stat().st_size >= 1 << 31:
            raise ModelError("an ONNX file cannot be over 2 GiB: save its weights as external data")
        contents = path.read_bytes()
        if contents.startswith(b"version https://git-lfs"):
            raise ModelError("this is a Git LFS pointer, not the model: run git lfs pull")
        model = ModelProto.FromString(contents)
        if not model.HasField("graph"):
            raise ModelError("not an ONNX model: it has no graph")
        if not model.opset_import:
            raise ModelError("the model names no operator set: is the file cut short?")
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except OSError as error:
        raise ModelError(f"cannot read it: {error.strerror}") from error
    except DecodeError as error:
        raise ModelError("not an ONNX model, or one that is cut short") from error
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise ModelError(f"cannot expand its functions: {error}") from error


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_graphs(attribute.g)


def run_node(frame: Frame, node: NodeProto) -> None:
    name = standard_name(node)
    if name == "Constant":
        frame.values[node.output[0]] = constant_of(node, frame.run.folder)
    elif name == "Identity":
        frame.values[node.output[0]] = frame.value(node.input[0])
    elif name in control.OPERATORS:
        control.OPERATORS[name](frame, node, walk)
    elif name in sequences.OPERATORS:
        sequences.run_sequence_node(frame, node)
    elif any(attribute.HasField("g") for attribute in node.attribute):
        raise ModelError(f"{describe(node)} has a subgraph: only If, Loop and Scan can be planned")
    else:
        run_tensor_node(frame, node)


def walk(frame: Frame) -> None:
    for node in frame.graph.node:
        try:
            run_node(frame, node)
        except MALFORMED as error:
            raise ModelError(f"{describe(node)} is malformed: {error}") from error


def bind_inputs(frame: Frame) -> None:
    """Names every unbound dimension at once."""
    frame.run.timeline.begin_step("the inputs")
    unbound = []
    for entry in frame.graph.input:
        if entry.name in frame.values:
            continue
        guess = frame.complete(entry.name, Guess())
        if guess.shape is None:
            raise ModelError(f"the input '{entry.name}' is not a tensor of known rank")
        unbound += open_dimensions(entry.name, guess, entry.type)
        shape = tuple(size or 0 for size in guess.shape)
        frame.values[entry.name] = new_tensor(entry.name, guess.element_type, shape)
        frame.run.timeline.touch([frame.values[entry.name]])
    if unbound:
        subject = "dimension" if len(set(unbound)) == 1 else "dimensions"
        names = listed(f"'{name}'" for name in unbound)
        raise DimensionError(f"unbound {subject} {names}: add {flags_for(unbound)}")


def trace_model(path: Path, bindings: list[str]) -> Timeline:
    dimensions = Dimensions(bindings)
    model = load(path)
    graphs = list(all_graphs(model.graph))
    declarations = [
        entry for graph in graphs for entry in (*graph.input, *graph.output, *graph.value_info)
    ]
    read_names = {name for graph in graphs for node in graph.node for name in node.input}
    read_names |= {output.name for graph in graphs for output in graph.output}
    try:
        run = Run(path.parent, dimensions, Inference(model.opset_import), Timeline(), read_names)
        dimensions.refuse_unknown_names(declarations)
        frame = Frame(run, model.graph)
        bind_inputs(frame)
    except MALFORMED as error:
        raise ModelError(f"its inputs, weights or operator sets are malformed: {error}") from error
    walk(frame)
    run.timeline.begin_step("the outputs")
    run.timeline.touch(frame.results())
    dimensions.refuse_unused()
    return run.timeline
