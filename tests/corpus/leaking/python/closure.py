"""A decorator's closure remembers every result.

Verdict: growing
Kept by: results
"""

import time
from collections.abc import Callable


def traced(function: Callable[[int], str]) -> Callable[[int], str]:
    results = []

    def wrapper(number: int) -> str:
        results.append(function(number))
        return results[-1]

    return wrapper


@traced
def render(number: int) -> str:
    return f"<li>{number}</li>" * 2000  # ALLOCATES


for number in range(400):
    render(number)
    time.sleep(0.004)
