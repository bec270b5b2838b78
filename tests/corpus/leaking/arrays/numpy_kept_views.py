"""A short view pins each whole array, and then the program idles for longer than it worked.

Verdict: growing
Kept by: openings
"""

import time

import numpy as np

rng = np.random.default_rng(0)
openings = []
for _ in range(150):
    sound = rng.random(400_000)  # ALLOCATES
    openings.append(sound[:40])
    time.sleep(0.02)
time.sleep(12)
