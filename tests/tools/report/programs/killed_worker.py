"""Three workers of different sizes, of which the largest is killed."""

import multiprocessing
import time


def work(size_mib, is_full, may_end):
    kept = b"x" * (size_mib << 20)
    is_full.release()
    may_end.acquire()
    return kept


context = multiprocessing.get_context("fork")
is_full, may_end = context.Semaphore(0), context.Semaphore(0)
workers = [context.Process(target=work, args=(size, is_full, may_end)) for size in (20, 40, 80)]
for worker in workers:
    worker.start()
    is_full.acquire()
time.sleep(1.5)
workers[-1].kill()
workers[-1].join()
time.sleep(0.5)
for _ in workers:
    may_end.release()
for worker in workers:
    worker.join()
