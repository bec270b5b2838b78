"""An unbounded lru_cache on a method keeps every instance.

Verdict: growing
Kept by: norm
"""

import functools
import time

import numpy as np


class Document:
    def __init__(self) -> None:
        self.vectors = np.ones((128, 384), np.float32)  # ALLOCATES

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033
    def norm(self) -> float:
        return float(np.sqrt((self.vectors**2).sum()))


for _ in range(200):
    Document().norm()
    time.sleep(0.008)
