#!/usr/bin/env python3
"""How long `tenure why` takes on a server with many objects, and how long that server stalls.

The server echoes bytes over a pipe. The stall is the longest round trip while it is being asked.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

SERVER = """
import os, sys
class Row:
    def __init__(self, number):
        self.name = f"row {number}"
        self.values = [number + 0.5]
rows = {number + 1000: Row(number) for number in range(int(sys.argv[1]) // 5)}
while os.write(1, os.read(0, 1)):
    pass
"""


def echo(server: "subprocess.Popen[bytes]") -> float:
    assert server.stdin is not None
    assert server.stdout is not None
    start = time.perf_counter()
    server.stdin.write(b"x")
    server.stdout.read(1)
    return time.perf_counter() - start


def ask(tenure: Path, server: "subprocess.Popen[bytes]") -> None:
    start = time.perf_counter()
    trips = []
    command: list[str | Path] = [tenure, "why", "--json", str(server.pid)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as asker:
        while asker.poll() is None:
            trips.append(echo(server))
            time.sleep(0.001)
        (answer,) = json.loads(asker.communicate()[0])["processes"]
    if "problem" in answer:
        sys.exit(answer["problem"])
    print(
        f"{answer['block_count']:,} blocks, {answer['total_bytes'] / 2**20:.0f} MiB: "
        f"answered in {time.perf_counter() - start:.1f} s, "
        f"paused for {answer['pause_seconds'] * 1000:.1f} ms, "
        f"longest of {len(trips):,} round trips {max(trips) * 1000:.1f} ms; "
        f"{answer['kept_by'][0]['text']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--objects", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tenure = options.build.resolve() / "bin/tenure"
    command = [tenure, "run", "--quiet", "--", sys.executable, "-c", SERVER, str(options.objects)]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        echo(server)
        for _ in range(options.repeats):
            ask(tenure, server)


if __name__ == "__main__":
    main()
