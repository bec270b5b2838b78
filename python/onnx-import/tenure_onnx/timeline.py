"""The steps of one run of a model, and the storage that each step touches."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .tensors import Storage, Value, tensors_in

ALIGNMENT_BYTES = 64


def one_line(name: str | bytes) -> str:
    """A name as it survives a line of the notes and a table's trimming. The command escapes it."""
    # Protobuf gives bytes for a name that is not UTF-8.
    if isinstance(name, bytes):
        name = name.decode(errors="backslashreplace")
    return " ".join(name.replace("\0", " ").split()) or "_"


class Timeline:
    def __init__(self) -> None:
        self.steps: list[str] = []
        self.weights: set[Storage] = set()
        self._touched: list[Storage] = []

    def begin_step(self, name: str) -> None:
        self.steps.append(one_line(name))

    def touch(self, values: Iterable[Value | None]) -> None:
        """Notes that the latest step reads or writes these."""
        for value in values:
            for tensor in tensors_in(value):
                self._touch(tensor.storage)

    def _touch(self, storage: Storage) -> None:
        if storage.is_constant:
            self.weights.add(storage)
            return
        if storage.lower is None:
            storage.lower = len(self.steps) - 1
        storage.upper = len(self.steps)
        self._touched.append(storage)

    @contextmanager
    def span(self, name: str) -> Iterator[int]:
        """Encloses steps that may repeat or not run: older storage that they use outlasts them."""
        start = len(self.steps)
        first_touch = len(self._touched)
        self.begin_step(name)
        yield start
        self.begin_step(name)
        for storage in dict.fromkeys(self._touched[first_touch:]):
            if storage.lower is not None and storage.lower <= start:
                self._touch(storage)

    def arena(self) -> list[Storage]:
        return list(dict.fromkeys(self._touched))

    def rows(self) -> Iterator[list[str | int | None]]:
        """The planner's table, header first."""
        yield ["id", "lower", "upper", "size", "alignment", "in_place"]
        ids = unique_ids(self.arena())
        overwritten: set[Storage] = set()
        for storage, own_id in ids.items():
            target = next((old for old in dying_inputs(storage) if old not in overwritten), None)
            if target is not None:
                overwritten.add(target)
            # Padding counts as size, or else no plan could meet the lower bound.
            size_bytes = -(-storage.size_bytes // ALIGNMENT_BYTES) * ALIGNMENT_BYTES
            in_place = "" if target is None else ids[target]
            yield [own_id, storage.lower, storage.upper, size_bytes, ALIGNMENT_BYTES, in_place]


def dying_inputs(storage: Storage) -> Iterator[Storage]:
    """Those that it could overwrite, and that are last used by the step that makes it."""
    for old in storage.could_overwrite:
        if old.lower is not None and old.lower != storage.lower == old.upper - 1:
            yield old


def unique_ids(storages: list[Storage]) -> dict[Storage, str]:
    """Two subgraphs may use one name."""
    ids = {}
    repeats: dict[str, int] = {}
    for storage in storages:
        name = candidate = one_line(storage.name)
        while candidate in repeats:
            repeats[name] += 1
            candidate = f"{name}#{repeats[name]}"
        repeats[candidate] = 1
        ids[storage] = candidate
    return ids
