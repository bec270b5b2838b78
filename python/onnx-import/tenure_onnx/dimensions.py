"""The sizes that a model leaves open, and the --dim flags that bind them."""

import ast
import operator
import re
import shlex
from collections.abc import Callable, Iterable

from onnx import TensorShapeProto, TypeProto, ValueInfoProto

from .tensors import Guess, ModelError

MOST_LISTED = 12
ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class DimensionError(ModelError):
    """Other --dim flags would mend this."""


def listed(words: Iterable[str], separator: str = ", ") -> str:
    unique = list(dict.fromkeys(words))
    return separator.join(unique[:MOST_LISTED] + ["..."] * (len(unique) > MOST_LISTED))


def flags_for(names: Iterable[str]) -> str:
    return listed((f"--dim {shlex.quote(name + '=SIZE')}" for name in names), " ")


def parse_bindings(flags: list[str]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for flag in flags:
        for binding in re.sub(r"(=\s*\d+)\s*,", "\\1\0", flag).split("\0"):
            name, _, text = (part.strip() for part in binding.rpartition("="))
            if not name or not re.fullmatch("[0-9]{1,18}", text):
                raise DimensionError(f"--dim '{binding}': give a name and a whole number: batch=8")
            if sizes.setdefault(name, int(text)) != int(text):
                raise DimensionError(f"--dim gives '{name}' two sizes: {sizes[name]} and {text}")
    return sizes


class Dimensions:
    """A dimension goes by the name that the model gives it, or by TENSOR:AXIS."""

    def __init__(self, flags: list[str]) -> None:
        self._sizes = parse_bindings(flags)
        self._unused = set(self._sizes)

    def _bound(self, name: str) -> int | None:
        self._unused.discard(name)
        return self._sizes.get(name)

    def _calculate(self, node: ast.expr) -> int | None:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name):
                return self._bound(name)
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                left, right = self._calculate(node.left), self._calculate(node.right)
                if left is not None and right is not None:
                    return ARITHMETIC[type(node.op)](left, right)
        return None

    def _named(self, name: str) -> int | None:
        """Exporters also write formulas, such as `past_length + 1`."""
        if name in self._sizes or name.isidentifier():
            return self._bound(name)
        try:
            return self._calculate(ast.parse(name, mode="eval").body)
        except (SyntaxError, ValueError, ZeroDivisionError, RecursionError, MemoryError):
            return None

    def _declared(self, dimension: TensorShapeProto.Dimension) -> int | None:
        if dimension.HasField("dim_value"):
            return dimension.dim_value if dimension.dim_value >= 0 else None
        return self._named(dimension.dim_param) if dimension.dim_param else None

    def complete(self, name: str, guess: Guess, declared: TypeProto | None) -> Guess:
        """Fills the gaps in `guess` from the flags and from what the model declares."""
        stated = (declared or TypeProto()).tensor_type
        shape = guess.shape
        if shape is None and stated.HasField("shape"):
            shape = (None,) * len(stated.shape.dim)
        if shape is not None and None in shape:
            sizes = list(shape)
            for axis in range(len(sizes)):
                if sizes[axis] is None:
                    sizes[axis] = self._bound(f"{name}:{axis}")
                if sizes[axis] is None and len(stated.shape.dim) == len(sizes):
                    sizes[axis] = self._declared(stated.shape.dim[axis])
            shape = tuple(sizes)
        return Guess(guess.element_type or stated.elem_type, shape)

    def refuse_unknown_names(self, declarations: list[ValueInfoProto]) -> None:
        """A misspelt name must not pass for a binding."""
        names = [
            dimension.dim_param
            for declaration in declarations
            for dimension in declaration.type.tensor_type.shape.dim
            if dimension.dim_param
        ]
        known = {*names, *re.findall(r"\w+", " ".join(names))}
        self._unused -= known
        for name in sorted(self._unused):
            if not re.search(r":\d+$", name):
                others = f"it has {listed(names)}" if names else "it names none: use INPUT:AXIS"
                raise DimensionError(f"--dim: the model has no dimension '{name}'; {others}")

    def refuse_unused(self) -> None:
        if self._unused:
            names = listed(sorted(self._unused))
            raise DimensionError(f"--dim: no input or open dimension is called {names}")


def open_dimensions(name: str, guess: Guess, declared: TypeProto | None) -> list[str]:
    """The names by which flags can bind what is unknown in `guess`."""
    stated = (declared or TypeProto()).tensor_type.shape.dim
    shape = guess.shape or ()
    return [
        (len(stated) == len(shape) and stated[axis].dim_param) or f"{name}:{axis}"
        for axis, size in enumerate(shape)
        if size is None
    ]
