"""One request in five fails, and the saved exception holds its frame's locals.

Verdict: growing
Kept by: failures
"""

import random
import time

import numpy as np

random.seed(1)
failures = []


def decode() -> float:
    image = np.ones((512, 512), np.float32)  # ALLOCATES
    if random.random() < 0.2:
        raise ValueError("bad image")
    return float(image.sum())


for _ in range(300):
    try:
        decode()
    except ValueError as error:
        failures.append(error)
    time.sleep(0.005)
