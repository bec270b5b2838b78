"""Each worker loads weights, serves and is replaced. No more than one holds them at a time.

Verdict: not growing
"""

import multiprocessing
import time

import numpy as np

weights = []


def start() -> None:
    weights.extend(np.ones((512, 512), np.float32) for _ in range(20))


def handle(number: int) -> float:
    time.sleep(0.005)
    return float(sum(np.tanh(layer[:128]).sum() for layer in weights))


with multiprocessing.get_context("fork").Pool(1, start, maxtasksperchild=60) as pool:
    pool.map(handle, range(330), 1)
