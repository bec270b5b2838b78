"""What every measured Python program needs: its start, its memory and its result line."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

TURNS_VARIABLE = "BENCH_TAKES_TURNS"
READY = "ready"
"""What a program says before work that must have the machine to itself."""
RESTING = "resting"
"""What it says before its last part, which needs no processor."""


def wait_for_turn(state: str = READY) -> None:
    """Under the harness, waits while the other programs of the round take their turns."""
    if os.environ.get(TURNS_VARIABLE):
        print(state, flush=True)
        if not sys.stdin.readline():
            os._exit(1)


def time_steps(step: Callable[[int], float], count: int) -> dict[str, Any]:
    """Runs each step in a turn of its own. What the steps return adds up to the checksum."""
    steps = []
    checksum = 0.0
    for number in range(count):
        wait_for_turn()
        start = time.perf_counter()
        checksum += step(number)
        steps.append(time.perf_counter() - start)
    return {"seconds": sum(steps), "steps": steps, "checksum": checksum}


def status_mib(field: str) -> float:
    """One memory field of this process's /proc status, such as VmRSS."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def finish(figures: dict[str, Any]) -> NoReturn:
    """Prints the result and exits: tearing a framework down is slow and not measured."""
    print(json.dumps(figures), flush=True)
    if os.environ.get(TURNS_VARIABLE):
        sys.stdin.read()
    os._exit(0)
