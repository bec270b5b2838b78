"""A fallback that is first taken after three fifths of the run keeps its input.

Verdict: growing
Kept by: retries
"""

import time
import zlib

retries = []
for request in range(400):
    body = bytes(range(256)) * 500  # ALLOCATES
    zlib.compress(body, 1)
    if request >= 240:
        retries.append(body)
    time.sleep(0.004)
