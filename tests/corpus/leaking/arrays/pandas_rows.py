"""A few rows of each frame pin the whole of it.

Verdict: growing
Kept by: samples
"""

import time

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
frame = pd.DataFrame(rng.random((20_000, 8)))
samples = {}
for batch in range(100):
    scaled = frame * batch  # ALLOCATES
    samples[batch] = scaled.iloc[:5]
    scaled.mean()
    time.sleep(0.012)
