"""no_leaks: which allocations outlived a block, and which lines made them."""

import gc
import linecache
import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import NamedTuple

from tenure import _native, _numpy

_MOST_SITES = 10
_MOST_FRAMES = 4
_OWN_FOLDER = os.path.dirname(__file__) + os.sep


class LeakError(AssertionError):
    """Memory that was allocated inside `no_leaks` is still live. The message gives the lines."""

    __module__ = "tenure"


class _Frame(NamedTuple):
    file: str
    line: int
    function: str


_Site = tuple[str, tuple[_Frame, ...]]


def _parse_stack(text: bytes) -> list[_Frame]:
    parts = text.decode(errors="surrogateescape").split("\0")
    return [_Frame(parts[i], int(parts[i + 1]), parts[i + 2]) for i in range(0, len(parts) - 1, 3)]


def _choose_frames(stack: list[_Frame]) -> tuple[_Frame, ...]:
    """The user's innermost frames; or a library's, if the user has none."""
    libraries = (sysconfig.get_path("stdlib") + os.sep, sysconfig.get_path("scripts"), "<frozen ")
    others = [frame for frame in stack if not frame.file.startswith(_OWN_FOLDER)]
    users = [
        frame
        for frame in others
        if not frame.file.startswith(libraries)
        and "/site-packages/" not in frame.file
        and "/dist-packages/" not in frame.file
    ]
    return tuple((users or others)[:_MOST_FRAMES])


def _find_sites(after_serial: int) -> dict[_Site, list[int]]:
    """The sizes of the live allocations, by where they were made. Imports are left out."""
    by_stack = defaultdict(list)
    for size_bytes, kind, text in _native.read_ledger(after_serial):
        by_stack[kind, text].append(size_bytes)
    if not by_stack:
        return {}
    # The block may itself run inside an import, and then all its stacks end in that one.
    outer_imports = sum(_is_import(frame) for frame in _own_stack())
    sites: dict[_Site, list[int]] = defaultdict(list)
    for (kind, text), sizes in by_stack.items():
        stack = _parse_stack(text)
        if sum(map(_is_import, stack)) <= outer_imports:
            sites[kind, _choose_frames(stack)] += sizes
    return sites


def _is_import(frame: _Frame) -> bool:
    return frame.file == "<frozen importlib._bootstrap>"


def _own_stack() -> Iterator[_Frame]:
    frame = sys._getframe().f_back
    while frame is not None:
        yield _Frame(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        frame = frame.f_back


def _describe_site(site: _Site, sizes: list[int]) -> Iterator[str]:
    kind, frames = site
    amount = f"{_native.format_size(sum(sizes))} in {len(sizes)} {kind}{'s' * (len(sizes) != 1)}"
    if not frames:
        yield f"  {amount}, with no Python stack"
    for depth, (file, line, function) in enumerate(frames):
        lead = "    called from" if depth else f"  {amount} from"
        yield f"{lead} {file}:{line} in {function}"
        if source := linecache.getline(file, line).strip():
            yield f"      {source}"


def _describe(sites: dict[_Site, list[int]]) -> str:
    ranked = sorted(sites.items(), key=lambda item: (-sum(item[1]), item[0]))
    total = _native.format_size(sum(map(sum, sites.values())))
    lines = [f"{total} allocated inside no_leaks is still live:"]
    for site, sizes in ranked[:_MOST_SITES]:
        lines += _describe_site(site, sizes)
    if len(ranked) > _MOST_SITES:
        lines.append(f"  and more from {len(ranked) - _MOST_SITES} other places")
    encoded = (line.replace("\0", "\\x00").encode(errors="backslashreplace") for line in lines)
    return "\n".join(map(_native.escape, encoded))


@contextmanager
def no_leaks() -> Iterator[None]:
    """Raises LeakError if memory that is allocated inside the block is still live at its end.

    It covers all threads: Tenure's tensors, NumPy's arrays of 64 KiB or more and, under
    `tenure run`, every library's blocks of that size. A block that raises is not checked.
    """
    __tracebackhide__ = True
    with ExitStack() as undo:
        # Imported now if need be, since the block may be the first to use it.
        if "numpy" in sys.modules or find_spec("numpy") is not None:
            undo.enter_context(_numpy.handler_borrowed())
        serial = _native.open_ledger()
        undo.callback(_native.close_ledger)
        yield
        if _native.read_ledger(serial):
            gc.collect()
        sites = _find_sites(serial)
    if sites:
        raise LeakError(_describe(sites))
