"""A segment of shared memory is unlinked after each job, but never closed.

Verdict: growing
Kept by: segments
"""

import time
from multiprocessing import shared_memory

PAYLOAD = b"x" * 500_000
segments = []
for _ in range(120):
    segment = shared_memory.SharedMemory(create=True, size=len(PAYLOAD))  # ALLOCATES
    segment.buf[:] = PAYLOAD
    segment.unlink()
    segments.append(segment)
    time.sleep(0.015)
