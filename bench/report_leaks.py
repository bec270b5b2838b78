#!/usr/bin/env python3
"""Tenure and memray side by side, on a service with a pretrained model and ten planted leaks.

Each figure is what the tool gives the leaking line, as a share of 20 KiB a request. For Tenure that
is its "Growing" findings. memray has no verdict, so for it that is all that was never freed, with
Python's allocator traced. The same service is then run without its leaks. The exit status is 1 if
Tenure misses a size by over 20%.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

SERVICE = Path(__file__).resolve().parent / "report/planted_service.py"
LEAK_BYTES = 20 * 1024


def run(*command: str | Path) -> bytes:
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def ask_tenure(tenure: Path, recording: Path, *arguments: str) -> Any:
    if not recording.exists():
        command = [sys.executable, str(SERVICE), *arguments]
        run(tenure, "run", "--quiet", "--record", recording, "--", *command)
    return json.loads(run(tenure, "report", "--json", recording))


def ask_memray(capture: Path, request_count: int) -> Counter[int]:
    """Bytes by line of the service."""
    if not capture.exists():
        flags = ["--quiet", "--aggregate", "--trace-python-allocators", "--output", str(capture)]
        run(sys.executable, "-m", "memray", "run", *flags, SERVICE, str(request_count))
    sizes: Counter[int] = Counter()
    for record in (
        importlib.import_module("memray").FileReader(capture).get_leaked_allocation_records()
    ):
        lines = [line for _, file, line in record.stack_trace() if file == str(SERVICE)]
        if lines:
            sizes[lines[0]] += record.size
    return sizes


def compare(tenure: Path, folder: Path, request_count: int) -> bool:
    leaks = {
        number: line.partition("# LEAK ")[2]
        for number, line in enumerate(SERVICE.read_text().splitlines(), 1)
        if "# LEAK " in line
    }
    report = ask_tenure(tenure, folder / "leaking.tenure", str(request_count))
    sound = ask_tenure(tenure, folder / "sound.tenure", str(request_count), "sound")
    theirs = ask_memray(folder / "leaking.memray", request_count)
    ours: Counter[int] = Counter()
    for finding in report["growing"]:
        frame = finding["frames"][0]
        ours[frame["line"] if frame["file"] == str(SERVICE) else 0] += finding["bytes"]
    planted_bytes = request_count * LEAK_BYTES
    print(f"{'Leak':18} line  Tenure  memray")
    for line, name in leaks.items():
        shares = ours[line] / planted_bytes, theirs[line] / planted_bytes
        print(f"{name:18} {line:4} {shares[0]:7.0%} {shares[1]:7.0%}")
    for tool, sizes in (("Tenure", ours), ("memray", theirs)):
        count = sum(line not in leaks and size > planted_bytes / 2 for line, size in sizes.items())
        print(f"Other lines to which {tool} gives half as much or more: {count}")
    print(f"Without the leaks: {sound['verdict']}")
    return all(abs(ours[line] / planted_bytes - 1) <= 0.2 for line in leaks)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--requests", type=int, default=400)
    parser.add_argument("--recordings", type=Path, help="keep them in this folder, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.recordings or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(not compare(options.build.resolve() / "bin/tenure", folder, options.requests))


if __name__ == "__main__":
    main()
