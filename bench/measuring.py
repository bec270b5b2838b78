"""What every measured Python program needs: its start, its memory and its result line."""

import json
import os
import sys
from typing import NoReturn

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


def status_mib(field: str) -> float:
    """One memory field of this process's /proc status, such as VmRSS."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def finish(figures: dict[str, float]) -> NoReturn:
    """Prints the result and exits: tearing a framework down is slow and not measured."""
    print(json.dumps(figures), flush=True)
    if os.environ.get(TURNS_VARIABLE):
        sys.stdin.read()
    os._exit(0)
