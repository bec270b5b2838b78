"""A conversion never frees what a C function returns, and the results are then compressed.

Verdict: growing
Kept by: nothing
"""

import ctypes
import random
import time
import zlib

libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_char_p
for _ in range(200):
    for _ in range(20):
        libc.strdup(b"x" * 2000)  # ALLOCATES
    time.sleep(0.004)
for _ in range(250):
    zlib.compress(random.randbytes(200_000))
