"""Leaks from a function whose name and file are the argument."""

import ctypes
import sys
import time

mark = ctypes.CDLL(None).tenure_mark
kept = []


def leak():
    kept.append(bytearray(1 << 20))


leak.__code__ = leak.__code__.replace(co_name=sys.argv[1], co_filename=sys.argv[1])
if sys.version_info >= (3, 11):
    leak.__code__ = leak.__code__.replace(co_qualname=sys.argv[1])
for _ in range(50):
    leak()
    mark(b"step")
    time.sleep(0.01)
