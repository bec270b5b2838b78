"""Sixteen workers hold 100 kB each, which is no fragmentation either.

Verdict: not growing
"""

import multiprocessing
import time


def wait(number: int) -> int:
    block = bytearray(100_000)
    time.sleep(2)
    return len(block)


with multiprocessing.get_context("fork").Pool(16) as pool:
    pool.map(wait, range(16), 1)
