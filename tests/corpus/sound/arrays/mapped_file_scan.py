"""A mapped file is read from end to end. Its pages are the kernel's to drop.

Verdict: not growing
"""

import tempfile
import time

import numpy as np

with tempfile.TemporaryFile(dir="/var/tmp") as file:
    file.truncate(150 * 400_000)
    for row in np.memmap(file, np.float32, "r", shape=(150, 100_000)):
        np.square(row).sum()
        time.sleep(0.01)
