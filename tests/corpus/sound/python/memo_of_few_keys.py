"""A dictionary has no bound, but its random keys are few, so its gains die away.

Verdict: not growing
"""

import random
import time
import zlib

random.seed(2)
tiles = {}
for _ in range(600):
    key = random.randrange(60)
    if key not in tiles:
        tiles[key] = random.randbytes(200_000)
    zlib.compress(tiles[key][:20_000])
    time.sleep(0.003)
