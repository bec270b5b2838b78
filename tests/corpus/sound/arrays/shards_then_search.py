"""Shards of an index are read for a good part of the run, and then searched.

Verdict: not growing
"""

import io

import numpy as np

rng = np.random.default_rng(0)
archive = io.BytesIO()
np.savez_compressed(archive, rng.integers(0, 16, (2048, 128)).astype(np.float32))
shards = [np.load(io.BytesIO(archive.getvalue()))["arr_0"] for _ in range(150)]
for _ in range(120):
    query = rng.random(128, np.float32)
    max((shard @ query).max() for shard in shards)
