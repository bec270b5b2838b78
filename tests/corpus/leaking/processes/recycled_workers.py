"""Each worker of a pool leaks until it is replaced, a dozen times over.

Verdict: growing
Kept by: replies
"""

import multiprocessing
import time

replies = []


def handle(number: int) -> None:
    replies.append(bytearray(400_000))  # ALLOCATES
    time.sleep(0.008)


with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=40) as pool:
    pool.map(handle, range(480), 1)
