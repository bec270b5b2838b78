"""An array is replaced by a longer one at each step.

Verdict: growing
Kept by: history
"""

import time

import numpy as np

history = np.zeros((0, 4096), np.float32)
for _ in range(200):
    history = np.concatenate([history, np.ones((3, 4096), np.float32)])  # ALLOCATES
    time.sleep(0.006)
