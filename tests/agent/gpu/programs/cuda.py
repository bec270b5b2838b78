"""A caching allocator in the place of PyTorch's, which reports through the imitated libraries."""

import ctypes
import os
import time
from ctypes import byref, c_int64, c_size_t, c_void_p

MIB = 1 << 20
FOLDER = os.environ["IMITATION"]
library = ctypes.CDLL(f"{FOLDER}/libc10_cuda.so")
library.use.argtypes = [c_void_p, c_int64, c_size_t, c_size_t, ctypes.c_int, ctypes.c_int]
library.refuse.argtypes = [c_int64, c_size_t, c_size_t, ctypes.c_int]
profiled = (c_int64 * 6).in_dll(library, "profiled")
allocated = [0, 0]
reserved = [0, 0]
cache = {}


class Tensor:
    """A free block is used again only for the same size."""

    def __init__(self, size, device=0):
        self.start, self.size, self.device = None, size, device
        spare = cache.setdefault((device, size), [])
        if not spare:
            start = c_void_p()
            library.cudaSetDevice(device)
            if library.cudaMalloc(byref(start), c_size_t(size)) != 0:
                library.refuse(size, allocated[device], reserved[device], device)
                raise MemoryError
            reserved[device] += size
            spare.append(start.value)
        self.start = spare.pop()
        self.report(size)

    def report(self, change):
        allocated[self.device] += change
        library.use(
            self.start, change, allocated[self.device], reserved[self.device], 1, self.device
        )

    def __del__(self):
        if self.start is not None and library is not None:
            self.report(-self.size)
            cache[self.device, self.size].append(self.start)


def take(function, size, *rest):
    """Straight from the runtime."""
    start = c_void_p()
    assert library[function](byref(start), c_size_t(size), *rest) == 0
    return start


def steps(count=100):
    """Marked, so that a stall of the machine does not bend a leak's line."""
    mark = ctypes.CDLL(None).tenure_mark
    for number in range(count):
        mark(b"step")
        yield number
        bytearray(1 << 17)
        time.sleep(0.01)
