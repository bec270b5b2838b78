"""The result of a C function is never freed.

Verdict: growing
Kept by: nothing
"""

import ctypes
import time

libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_char_p
for _ in range(300):
    for _ in range(20):
        libc.strdup(b"x" * 2000)  # ALLOCATES
    time.sleep(0.005)
