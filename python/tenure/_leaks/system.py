"""Sight of Python's allocator, malloc and mappings, and the kernel's figure for the rest."""

import contextlib
import gc
import os
import re
import sys
import warnings

from tenure import _native

_IS_LINUX = sys.platform == "linux"
_SHARED_FOLDER = "/dev/shm"
_THREAD_ARENA_BYTES = 64 << 20
_INTERNED_ENTRY_BYTES = 16
_MOST_INTERNED = 1 << 20
_RANGE = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) rw-p 00000000 00:00 0 .*?^Anonymous: +(\d+).*?^VmFlags:([^\n]*)",
    re.MULTILINE | re.DOTALL,
)


def _move_foreign_functions(moves: dict[int, int]) -> None:
    """ctypes keeps the address of each function that the program has looked up already."""
    ctypes = sys.modules.get("ctypes")
    for each in gc.get_objects() if ctypes is not None and moves else ():
        if ctypes is not None and issubclass(type(each), ctypes._CFuncPtr):
            slot = ctypes.c_void_p.from_address(ctypes.addressof(each))
            slot.value = moves.get(slot.value, slot.value)


def watch() -> None:
    """With the ledger open."""
    _move_foreign_functions(dict(_native.watch_system()))
    if not _native.probe_objects():
        _native.watch_objects()


def find_blind_spot() -> str | None:
    """What the ledger does not see, though it should."""
    if not _native.probe_objects():
        return "Python's objects, whose allocator was replaced meanwhile, as by tracemalloc.stop()"
    if not _IS_LINUX:
        warnings.warn("on this system no_leaks does not check malloc and mmap", stacklevel=2)
    elif not _native.probe_system():
        return "what libraries take from this program's malloc"
    return None


def disown_interned_table(most_bytes: int) -> None:
    """With the ledger muted: has Python rebuild its table of interned strings, up to that size.

    It does so whenever enough have come and gone, as pathlib's do, and so in any block by chance.
    """
    if sys.version_info[:2] != (3, 12):  # That one would keep them all.
        for number in range(min(most_bytes // _INTERNED_ENTRY_BYTES, _MOST_INTERNED)):
            sys.intern(f"tenure {number}")


def list_shared_files() -> dict[tuple[int, int], int]:
    """Sizes by device and inode. Such a file is memory for as long as it has a name."""
    sizes = {}
    with contextlib.suppress(OSError), os.scandir(_SHARED_FOLDER) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                about = entry.stat()
                sizes[about.st_dev, about.st_ino] = about.st_size
    return sizes


def count_arena_bytes() -> int:
    """What is resident where jemalloc, mimalloc and their like have reserved addresses."""
    if not _IS_LINUX:
        return 0
    with open("/proc/self/smaps", "rb") as file:
        ranges = _RANGE.findall(file.read())
    return sum(
        int(resident_kib) << 10
        for start, end, resident_kib, flags in ranges
        if b" nr" in flags and not _is_glibcs(int(start, 16), int(end, 16))
    )


def _is_glibcs(start: int, end: int) -> bool:
    return start % _THREAD_ARENA_BYTES == 0 and end - start <= _THREAD_ARENA_BYTES
