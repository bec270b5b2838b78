"""The opening of each array is copied, and only the latest twenty are kept.

Verdict: not growing
"""

import time

import numpy as np

rng = np.random.default_rng(0)
openings = []
for _ in range(150):
    sound = rng.random(400_000)
    openings = [*openings[-19:], sound[:40].copy()]
    time.sleep(0.01)
time.sleep(2)
