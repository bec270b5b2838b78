"""An object keeps each parsed body, in a program whose main function returns.

Verdict: growing
Kept by: seen
"""

import json
import time

BODY = json.dumps([{"id": i, "name": f"item {i}"} for i in range(200)])


class Handler:
    def __init__(self) -> None:
        self.seen = []

    def handle(self, body: str) -> int:
        items = json.loads(body)  # ALLOCATES
        self.seen.append(items)
        return len(items)


def main() -> None:
    for _ in range(300):
        handler.handle(BODY)
        time.sleep(0.005)


handler = Handler()
main()
