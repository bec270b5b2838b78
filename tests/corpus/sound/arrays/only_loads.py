"""A program loads its arrays, and waits.

Verdict: not growing
"""

import tempfile
import time

import numpy as np

with tempfile.TemporaryFile() as file:
    np.savez(file, *[np.ones(500_000, np.float32)] * 60)
    file.seek(0)
    weights = dict(np.load(file))
time.sleep(2)
