"""One array is made for all results, and its pages become resident as it is filled.

Verdict: not growing
"""

import time

import numpy as np

rng = np.random.default_rng(0)
results = np.zeros((200, 100_000), np.float32)
for row in results:
    row[:] = np.sort(rng.random(100_000, np.float32))
    time.sleep(0.007)
