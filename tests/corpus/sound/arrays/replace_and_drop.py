"""Each array of a list is replaced by a converted one: one line gains what another loses.

Verdict: not growing
"""

import time

import numpy as np

shards = [np.ones(100_000) for _ in range(150)]
for number in range(len(shards)):
    shards[number] = np.sqrt(shards[number])
    time.sleep(0.012)
