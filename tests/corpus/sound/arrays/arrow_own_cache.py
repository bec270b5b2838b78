"""Arrow is told to use mimalloc, which caches what tables of changing size have freed.

Verdict: not growing
"""

import random
import time

import pyarrow as pa
import pyarrow.compute as pc

random.seed(6)
pa.set_memory_pool(pa.mimalloc_memory_pool())
for _ in range(200):
    column = pc.random(random.randint(10_000, 600_000))
    pc.filter(column, pc.greater(column, 0.5))
    time.sleep(0.005)
