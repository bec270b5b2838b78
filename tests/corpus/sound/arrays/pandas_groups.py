"""Frames of changing size are grouped and joined.

Verdict: not growing
"""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
for size in rng.integers(5000, 80_000, 150):
    frame = pd.DataFrame({"key": rng.integers(0, 500, size), "value": rng.random(size)})
    frame.merge(frame.groupby("key").mean(), on="key").sort_values("value_x")
