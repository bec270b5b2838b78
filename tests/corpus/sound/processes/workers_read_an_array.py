"""Forked workers read one array, which copies no page.

Verdict: not growing
"""

import multiprocessing
import time

import numpy as np

table = np.ones((600, 20_000))


def total(row: int) -> float:
    time.sleep(0.008)
    return float(np.square(table[row]).sum())


with multiprocessing.get_context("fork").Pool(3) as pool:
    pool.map(total, range(len(table)), 1)
