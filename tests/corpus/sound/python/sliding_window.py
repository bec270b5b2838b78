"""A deque holds the latest events, and is full after half of the run.

Verdict: not growing
"""

import collections
import time

window = collections.deque(maxlen=40_000)
for tick in range(400):
    window.extend({"tick": tick, "sensor": i} for i in range(200))
    time.sleep(0.004)
