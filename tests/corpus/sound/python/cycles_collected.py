"""Each request leaves a reference cycle with a buffer, which waits for the collector.

Verdict: not growing
"""

import time


class Request:
    def __init__(self) -> None:
        self.body = bytearray(200_000)
        self.handler = self.handle

    def handle(self) -> int:
        return len(self.body)


for _ in range(1500):
    Request().handler()
    time.sleep(0.001)
