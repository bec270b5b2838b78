"""One buffer is extended for ever.

Verdict: growing
Kept by: transcript
"""

import time

LINE = b"x" * 60_000
transcript = bytearray()
for _ in range(400):
    transcript += LINE  # ALLOCATES
    time.sleep(0.004)
