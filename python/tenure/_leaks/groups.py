"""What is still live, by kind and stack, and how that is put into words."""

import linecache
import os
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tenure import _native, _notebook

LEAST_BYTES = 64 << 10
_SAMPLE_BYTES = 1024
_MOST_SITES = 10
_MOST_FRAMES = 4
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Group(NamedTuple):
    size_bytes: int
    number: int  # Zero for a figure that a library or the kernel gives.
    kind: str
    is_small: bool
    stack: tuple[Frame, ...] = ()

    @property
    def is_array(self) -> bool:
        """Those are counted one by one, and libraries seldom keep them for themselves."""
        return self.kind in ("array", "tensor", "PyTorch tensor", "PyTorch's CUDA memory")


def _parse_stack(text: bytes) -> tuple[Frame, ...]:
    parts = text.decode(errors="surrogateescape").split("\0")
    return tuple(
        Frame(parts[i], int(parts[i + 1]), parts[i + 2]) for i in range(0, len(parts) - 1, 3)
    )


def read(after_serial: int, file_sizes: dict[tuple[int, int], int]) -> list[Group]:
    rows = _native.read_ledger(after_serial, file_sizes)
    return [Group(*row[:4], _parse_stack(row[4])) for row in rows]


def add_up(groups: Iterable[Group]) -> int:
    return sum(group.size_bytes for group in groups)


def _classify(group: Group) -> tuple[str, int]:
    """What it is summed with, and how much of that libraries may keep from their first use."""
    if group.kind == "partly used mapping":
        return "scratch", 16 << 20
    if not group.is_small:
        return "large", 0
    if group.kind in ("block", "mapping"):
        return "native", 512 << 10
    return "arrays" if group.is_array else "others", LEAST_BYTES


def drop_little(groups: list[Group]) -> list[Group]:
    classes: dict[tuple[str, int], list[Group]] = defaultdict(list)
    for group in groups:
        classes[_classify(group)].append(group)
    return [
        group
        for (_, least_bytes), members in classes.items()
        if add_up(members) >= least_bytes
        for group in members
    ]


def _choose_frames(stack: tuple[Frame, ...]) -> tuple[Frame, ...]:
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


def _describe_site(kind: str, frames: tuple[Frame, ...], groups: list[Group]) -> Iterator[str]:
    count = sum(group.number for group in groups)
    size = _native.format_size(add_up(groups))
    if count == 0:
        yield f"  {size} in {kind}"
        return
    is_estimate = kind in ("Python object", "block") and add_up(groups) < count * _SAMPLE_BYTES
    amount = f"{size} in {'about ' * is_estimate}{count} {kind}{'s' * (count != 1)}"
    if not frames:
        yield f"  {amount}, with no Python stack"
    for depth, (file, line, function) in enumerate(frames):
        lead = "    called from" if depth else f"  {amount} from"
        yield f"{lead} {_notebook.describe_line(file, line)} in {function}"
        if source := linecache.getline(file, line).strip():
            yield f"      {source}"


def describe(leaks: list[Group]) -> str:
    sites: dict[tuple[str, tuple[Frame, ...]], list[Group]] = defaultdict(list)
    for group in leaks:
        sites[group.kind, _choose_frames(group.stack)].append(group)
    ranked = sorted(sites.items(), key=lambda item: (-add_up(item[1]), item[0]))
    lines = [f"{_native.format_size(add_up(leaks))} allocated inside no_leaks is still live:"]
    for site, groups in ranked[:_MOST_SITES]:
        lines += _describe_site(*site, groups)
    if len(ranked) > _MOST_SITES:
        lines.append(f"  and more from {len(ranked) - _MOST_SITES} other places")
    encoded = (line.replace("\0", "\\x00").encode(errors="backslashreplace") for line in lines)
    return "\n".join(map(_native.escape, encoded))
