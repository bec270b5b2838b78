"""A producer outruns its consumer through a queue with no bound.

Verdict: growing
Kept by: frames
"""

import queue
import threading
import time

frames = queue.Queue()


def consume() -> None:
    while True:
        frames.get()
        time.sleep(0.012)


threading.Thread(target=consume, daemon=True).start()
for _ in range(400):
    frames.put(bytearray(300_000))  # ALLOCATES
    time.sleep(0.004)
