"""Each job adds a handler with its buffer to a logger, and never removes it.

Verdict: growing
Kept by: handlers
"""

import io
import logging
import time

log = logging.getLogger("jobs")


def run_job() -> None:
    buffer = io.BytesIO(bytearray(100_000))  # ALLOCATES
    log.addHandler(logging.StreamHandler(io.TextIOWrapper(buffer)))


for _ in range(150):
    run_job()
    time.sleep(0.01)
