#!/usr/bin/env python3
"""Times short commands from their start to their exit. They inherit this process's allocator.

Usage: starts.py STEPS RUNS_PER_STEP COMMAND...
"""

import subprocess
import sys

from measuring import finish, time_steps


def start(command: list[str], count: int) -> float:
    return sum(subprocess.run(command, check=True).returncode for _ in range(count))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit("usage: starts.py STEPS RUNS_PER_STEP COMMAND...")
    steps, runs = int(sys.argv[1]), int(sys.argv[2])
    figures = time_steps(lambda _: start(sys.argv[3:], runs), steps)
    finish({**figures, "run_ms": figures["seconds"] * 1000 / (steps * runs)})
