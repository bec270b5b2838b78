"""One worker of four has a fault that the others lack.

Verdict: growing
Kept by: backlog
"""

import multiprocessing
import time

backlog = []


def work(rank: int) -> None:
    for step in range(200):
        rows = [(step, i, str(i)) for i in range(600)]  # ALLOCATES
        if rank == 2:
            backlog.append(rows)
        time.sleep(0.008)


with multiprocessing.get_context("fork").Pool(4) as pool:
    pool.map(work, range(4), 1)
