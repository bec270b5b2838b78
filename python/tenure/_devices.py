"""Devices by name. Each is opened on first use, and then keeps one pool for the process."""

import os
from enum import IntEnum
from typing import NamedTuple

from tenure import _native


class Kind(IntEnum):
    """DLPack's device types."""

    CPU = 1
    CUDA = 2
    CUDA_HOST = 3
    OPENCL = 4
    VULKAN = 7
    METAL = 8
    EXTENSION = 12
    CUDA_MANAGED = 13


class Device(NamedTuple):
    name: str
    place: "_native._Place"
    dlpack_id: tuple[Kind, int]


_GPUS = {"cuda": Kind.CUDA, "opencl": Kind.OPENCL, "vulkan": Kind.VULKAN, "metal": Kind.METAL}
_BACKENDS: dict[int, str] = {kind: name for name, kind in _GPUS.items()} | {
    Kind.CUDA_MANAGED: "cuda"
}

_opened: dict[str, Device] = {}

# The host's pool is the same in a child; other devices have to be opened again.
os.register_at_fork(after_in_child=_opened.clear)


def _dlpack_id(name: str) -> tuple[Kind, int]:
    backend, _, index = name.partition(":")
    if backend in _GPUS:
        return _GPUS[backend], int(index)
    return Kind.CPU if backend == "cpu" else Kind.EXTENSION, 0


def named(name: str) -> Device:
    if not isinstance(name, str):
        raise TypeError(f"device must be a name such as 'cpu' or 'cuda:0', not {name!r}")
    if name not in _opened:
        is_host = name in ("cpu", "cpu:0", "host", "host:0")
        place, full_name = _native.open_place("cpu" if is_host else name)
        device = Device(full_name, place, _dlpack_id(full_name))
        _opened[name] = _opened.setdefault(full_name, device)
    return _opened[name]


def from_dlpack_id(kind: int, index: int) -> Device:
    """The device that can use such memory. Raises BufferError if there is none."""
    if kind in (Kind.CPU, Kind.CUDA_HOST):
        return named("cpu")
    if kind not in _BACKENDS:
        raise BufferError(
            f"DLPack device type {int(kind)} is not the host, CUDA, OpenCL, Vulkan or Metal"
        )
    try:
        return named(f"{_BACKENDS[kind]}:{index}")
    except (RuntimeError, ValueError) as error:
        raise BufferError(f"DLPack device ({int(kind)}, {index}) is unavailable: {error}") from None
