"""Each of four epochs keeps one large snapshot.

Verdict: growing
Kept by: snapshots
"""

import time

import numpy as np

state = np.ones(4_000_000)
snapshots = []
for _ in range(4):
    for _ in range(20):
        state[:1_000_000] = np.sqrt(state[:1_000_000] + 1)
        time.sleep(0.015)
    snapshots.append(state.copy())  # ALLOCATES
