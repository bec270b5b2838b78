"""Keeps small Python objects."""

import ctypes
import time

mark = ctypes.CDLL(None).tenure_mark
records = None
for step in range(100):
    records = (records, [str(step * 5000 + i) for i in range(5000)])  # leak
    mark(b"step")
    time.sleep(0.02)
