"""Cycles reach the oldest generation, and the run ends before the collector looks there.

Verdict: not growing
"""

import time

vocabulary = [[i] for i in range(300_000)]


def handle() -> None:
    state = {"buffer": bytearray(300_000)}
    state["self"] = state
    scratch = [[i] for i in range(9000)]
    del scratch


for _ in range(100):
    handle()
    time.sleep(0.012)
