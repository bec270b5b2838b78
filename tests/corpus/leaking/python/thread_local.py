"""The threads of a pool each keep a trace that is never reset.

Verdict: growing
Kept by: spans
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

context = threading.local()


def handle(number: int) -> None:
    if not hasattr(context, "spans"):
        context.spans = []
    context.spans.append(bytearray(40_000))  # ALLOCATES
    time.sleep(0.012)


pool = ThreadPoolExecutor(3)
list(pool.map(handle, range(400)))
