"""An lru_cache of small objects fills in a fifth of the run, and then evicts.

Verdict: not growing
"""

import functools
import time


@functools.lru_cache(maxsize=80)
def profile(user: int) -> list[str]:
    return [f"{user}:{i}" for i in range(1500)]


for user in range(400):
    profile(user)
    time.sleep(0.004)
