"""Weights, a bounded cache and large temporaries; with `leak`, each step also keeps a result."""

import ctypes
import functools
import sys
import time

import numpy as np

mark = ctypes.CDLL(None).tenure_mark


def load_layer():
    return np.ones(1 << 20, np.float32)


weights = [load_layer() for _ in range(12)]


@functools.lru_cache(maxsize=30)
def embedding(key):
    return np.full(1 << 18, key, np.float32)  # cache


def step(number, kept):
    hidden = np.outer(np.ones(20 + number % 7, np.float32), embedding(number)[: 1 << 15])
    if "leak" in sys.argv:
        kept.append(np.mean(hidden, axis=0))  # leak


def main():
    kept = []
    for number in range(120):
        step(number, kept)
        mark(b"step")
        time.sleep(0.008)


main()
