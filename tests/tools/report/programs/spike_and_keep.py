"""Has its peak in one line, and ends with another."""

import time


def spike():
    held = b"x" * (48 << 20)  # spike
    time.sleep(0.3)
    return len(held)


spike()
kept = [b"x" * (1 << 20) for _ in range(12)]  # kept
time.sleep(0.6)
