"""A workspace is enlarged whenever a request of random size needs more.

Verdict: not growing
"""

import time

import numpy as np

rng = np.random.default_rng(5)
workspace = np.ones(0)
for size in rng.integers(10_000, 2_000_000, 300):
    if size > len(workspace):
        workspace = np.ones(size)
    workspace[:size].sum()
    time.sleep(0.005)
