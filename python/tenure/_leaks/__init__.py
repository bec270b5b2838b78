"""no_leaks: which allocations outlived a block, and which lines made them."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from tenure import _native, _numpy
from tenure._leaks import captured, groups, libraries, system
from tenure._leaks.groups import Group

# An allocator takes pages, perhaps huge ones, well ahead of its needs.
_LEAST_ARENA_BYTES = 16 << 20
_IMPORT_FILE = "<frozen importlib._bootstrap>"
_ARENAS = "a library's own allocator, where no_leaks cannot tell a leak from a cache"


class LeakError(AssertionError):
    """Memory that was allocated inside `no_leaks` is still live. The message gives the lines."""

    __module__ = "tenure"


@contextmanager
def _unlisted() -> Iterator[None]:
    _native.mute_ledger(True)
    try:
        yield
    finally:
        _native.mute_ledger(False)


def _count_open_imports() -> int:
    count, frame = 0, sys._getframe().f_back
    while frame is not None:
        count += frame.f_code.co_filename == _IMPORT_FILE
        frame = frame.f_back
    return count


class _Start:
    """How things stood when a block began."""

    def __init__(self, undo: ExitStack) -> None:
        # Imported now if need be, since the block may be the first to use it.
        if "numpy" in sys.modules or find_spec("numpy") is not None:
            undo.enter_context(_numpy.handler_borrowed())
        libraries.watch()
        # These figures are sums, so older garbage would make up for a leak as it went.
        if any(libraries.count_pooled_bytes().values()):
            gc.collect()
        self.pooled_bytes = libraries.count_pooled_bytes()
        self.arena_bytes = system.count_arena_bytes()
        self.shared_files = system.list_shared_files()
        # The block may itself run inside an import, and then all its stacks end in that one.
        self.import_count = _count_open_imports()
        self.serial = _native.open_ledger()
        undo.callback(_native.close_ledger)
        system.watch()

    def _read_ledger(self) -> Iterator[Group]:
        files = system.list_shared_files().items()
        listed = groups.read(
            self.serial, {key: size for key, size in files if key not in self.shared_files}
        )
        mapping_stacks = {group.stack for group in listed if group.kind == "shared mapping"}
        for group in listed:
            is_import = sum(frame.file == _IMPORT_FILE for frame in group.stack) > self.import_count
            is_mapped = group.kind == "shared memory file" and group.stack in mapping_stacks
            if not (is_import or is_mapped or libraries.is_onnx_arena(group)):
                yield group

    def _read_sums(self) -> Iterator[Group]:
        unseen_bytes = system.count_arena_bytes() - self.arena_bytes
        for kind, size_bytes in libraries.count_pooled_bytes().items():
            if (gain := size_bytes - self.pooled_bytes.get(kind, 0)) > 0:
                unseen_bytes -= gain
                yield Group(gain, 0, kind, gain < groups.LEAST_BYTES)
        if unseen_bytes >= _LEAST_ARENA_BYTES:
            yield Group(unseen_bytes, 0, _ARENAS, False)

    def find_live(self) -> list[Group]:
        with _unlisted():
            live = [*self._read_ledger(), *self._read_sums()]
            return groups.drop_little(live)

    def find_leaks(self) -> list[Group]:
        if not self.find_live():
            return []
        libraries.trim()
        # The collector also empties Python's free lists, whose objects the copies must not take.
        gc.collect()
        if live := self.find_live():
            with _unlisted():
                captured.disown()
                system.disown_interned_table(
                    groups.add_up(each for each in live if each.kind == "block")
                )
            gc.collect()
        return self.find_live()


def _require_sight() -> None:
    unseen = system.find_blind_spot()
    if unseen is None and not libraries.sees_torch():
        unseen = "the tensors of this build of PyTorch (on Linux, use `tenure run`)"
    if unseen is not None:
        raise RuntimeError(f"no_leaks cannot see {unseen}, so it cannot say that nothing leaked")


@contextmanager
def finding_leaks() -> Iterator[list[Group]]:
    """The list is filled when the block ends without an exception."""
    __tracebackhide__ = True
    leaks: list[Group] = []
    with ExitStack() as undo:
        start = _Start(undo)
        yield leaks
        # Allocators that are no longer watched leave entries behind, so this comes first.
        _require_sight()
        leaks += start.find_leaks()


def explain(leaks: list[Group], where_to_warm: str) -> str:
    report = groups.describe(leaks)
    if any(group.is_array for group in leaks):
        return report
    advice = f"If that is a cache which fills on first use, run the same work {where_to_warm}."
    return f"{report}\n{advice}"


@contextmanager
def no_leaks() -> Iterator[None]:
    """Raises LeakError if memory that is allocated inside the block is still live at its end.

    It covers all threads, and all kinds of memory: arrays, tensors, Python's objects,
    what libraries take from malloc, mappings and shared memory. A block that raises is not checked.
    RuntimeError if there is memory that it cannot see.
    """
    __tracebackhide__ = True
    with finding_leaks() as leaks:
        yield
    if leaks:
        raise LeakError(explain(leaks, "before the block"))
