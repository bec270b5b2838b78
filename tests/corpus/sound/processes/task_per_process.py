"""Each task has a process of its own, which gathers a result, returns its sum and ends.

Verdict: not growing
"""

import multiprocessing

import numpy as np


def task(seed: int) -> float:
    rng = np.random.default_rng(seed)
    parts = [np.sort(rng.random(100_000))[::4].copy() for _ in range(50)]
    return float(np.sum(parts))


with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
    pool.map(task, range(20), 1)
