"""While a worker of pool.c allocates, threads, frames and code come and go, up to the very end."""

import ctypes
import gc
import sys
import threading

pool = ctypes.CDLL(sys.argv[1])
SOURCE = """
def descend(depth):
    return descend(depth - 1) if depth else pool.pool_await_churn(count)
descend(depth)
"""


def visit(number):
    names = {"pool": pool, "depth": number % 7 * 100, "count": number % 3}
    exec(compile(SOURCE, f"visit-{number}.py", "exec"), names)
    names.clear()


pool.pool_churn()
for first in range(0, int(sys.argv[2]), 4):
    # Stacks this large are unmapped when their threads end.
    threading.stack_size(64 << 20 if first % 8 else 0)
    visitors = [threading.Thread(target=visit, args=(first + i,)) for i in range(4)]
    for visitor in visitors:
        visitor.start()
    for visitor in visitors:
        visitor.join()
    gc.collect(0)
threading.Thread(target=pool.pool_await_churn, args=(10**9,), daemon=True).start()
