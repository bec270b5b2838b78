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

from tenure import _native, _notebook, _numpy, _torch

_MOST_SITES = 10
_MOST_FRAMES = 4
# Libraries keep a few small constants from their first use.
_LEAST_SMALL_BYTES = 64 << 10
_OWN_FOLDER = os.path.dirname(__file__) + os.sep


class LeakError(AssertionError):
    """Memory that was allocated inside `no_leaks` is still live. The message gives the lines."""

    __module__ = "tenure"


class _Frame(NamedTuple):
    file: str
    line: int
    function: str


class _Group(NamedTuple):
    size_bytes: int
    number: int
    kind: str
    is_small: bool
    stack: list[_Frame]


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


def _find_leaks(after_serial: int, gpu_bytes: int) -> list[_Group]:
    """What is live, less imports, and less small arrays and tensors that add up to little."""
    # The block may itself run inside an import, and then all its stacks end in that one.
    outer_imports = sum(map(_is_import, _own_stack()))
    groups = [_Group(*row[:4], _parse_stack(row[4])) for row in _native.read_ledger(after_serial)]
    groups = [group for group in groups if sum(map(_is_import, group.stack)) <= outer_imports]
    if (gpu_gain := _torch.count_gpu_bytes() - gpu_bytes) > 0:
        groups.append(
            _Group(gpu_gain, 0, "PyTorch's CUDA memory", gpu_gain < _LEAST_SMALL_BYTES, [])
        )
    if sum(group.size_bytes for group in groups if group.is_small) >= _LEAST_SMALL_BYTES:
        return groups
    return [group for group in groups if not group.is_small]


def _is_import(frame: _Frame) -> bool:
    return frame.file == "<frozen importlib._bootstrap>"


def _own_stack() -> Iterator[_Frame]:
    frame = sys._getframe().f_back
    while frame is not None:
        yield _Frame(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        frame = frame.f_back


def _add_up(groups: list[_Group]) -> int:
    return sum(group.size_bytes for group in groups)


def _describe_site(site: _Site, groups: list[_Group]) -> Iterator[str]:
    kind, frames = site
    count = sum(group.number for group in groups)
    things = f"{count} {kind}{'s' * (count != 1)}" if count else kind
    amount = f"{_native.format_size(_add_up(groups))} in {things}"
    if not frames:
        yield f"  {amount}, with no Python stack"
    for depth, (file, line, function) in enumerate(frames):
        lead = "    called from" if depth else f"  {amount} from"
        yield f"{lead} {_notebook.describe_line(file, line)} in {function}"
        if source := linecache.getline(file, line).strip():
            yield f"      {source}"


def _describe(leaks: list[_Group]) -> str:
    sites: dict[_Site, list[_Group]] = defaultdict(list)
    for group in leaks:
        sites[group.kind, _choose_frames(group.stack)].append(group)
    ranked = sorted(sites.items(), key=lambda item: (-_add_up(item[1]), item[0]))
    lines = [f"{_native.format_size(_add_up(leaks))} allocated inside no_leaks is still live:"]
    for site, groups in ranked[:_MOST_SITES]:
        lines += _describe_site(site, groups)
    if len(ranked) > _MOST_SITES:
        lines.append(f"  and more from {len(ranked) - _MOST_SITES} other places")
    encoded = (line.replace("\0", "\\x00").encode(errors="backslashreplace") for line in lines)
    return "\n".join(map(_native.escape, encoded))


@contextmanager
def no_leaks() -> Iterator[None]:
    """Raises LeakError if memory that is allocated inside the block is still live at its end.

    It covers all threads: Tenure's tensors; NumPy's arrays and PyTorch's tensors, from 64 KiB
    in all; Python's blocks of that size; and, under `tenure run`, every library's. A block that
    raises is not checked. RuntimeError if PyTorch is loaded and its tensors cannot be seen.
    """
    __tracebackhide__ = True
    with ExitStack() as undo:
        # Imported now if need be, since the block may be the first to use it.
        if "numpy" in sys.modules or find_spec("numpy") is not None:
            undo.enter_context(_numpy.handler_borrowed())
        _torch.watch()
        gpu_bytes = _torch.count_gpu_bytes()
        serial = _native.open_ledger()
        undo.callback(_native.close_ledger)
        yield
        if leaks := _find_leaks(serial, gpu_bytes):
            gc.collect()
            leaks = _find_leaks(serial, gpu_bytes)
        if not leaks:
            _torch.require_sight()
    if leaks:
        raise LeakError(_describe(leaks))
