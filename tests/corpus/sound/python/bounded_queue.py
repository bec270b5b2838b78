"""A producer outruns its consumer, and a bound holds it back.

Verdict: not growing
"""

import queue
import threading
import time

frames = queue.Queue(maxsize=40)


def consume() -> None:
    while True:
        frames.get()
        time.sleep(0.008)


threading.Thread(target=consume, daemon=True).start()
for _ in range(260):
    frames.put(bytearray(300_000))
    time.sleep(0.003)
