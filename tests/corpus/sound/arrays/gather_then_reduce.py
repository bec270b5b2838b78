"""Parts are gathered, joined and dropped, and the work goes on without them.

Verdict: not growing
"""

import numpy as np

rng = np.random.default_rng(0)
parts = [np.sort(rng.random(200_000)) for _ in range(80)]
centre = np.mean(parts, axis=0)
del parts
for _ in range(400):
    np.abs(np.sort(rng.random(200_000)) - centre).max()
