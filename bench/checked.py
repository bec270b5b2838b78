"""What `tenure run --check` costs on the workloads, against `tenure run`.

Usage: checked.py BUILD_FOLDER [WORKLOAD...]
"""

import json
import sys
from pathlib import Path

from harness import BenchError
from harness.allocators import TENURE, Allocator
from harness.children import Program, run_each
from workloads import WORKLOADS

CONTESTANTS = [
    Allocator("plain", TENURE.library),
    Allocator("checked", TENURE.library, tenure_flags=("--check",)),
]


def compare(build: Path, name: str) -> str:
    script = Path(__file__).with_name("workloads.py")
    program = Program([sys.executable, script, name], takes_turns=True)
    plain, checked = map(json.loads, run_each(build, program, CONTESTANTS, huge_pages=True))
    time, peak = (checked[key] / plain[key] for key in ("seconds", "peak_mib"))
    return f"{name:15} {plain['seconds']:8.2f} {checked['seconds']:10.2f} {time:6.2f} {peak:6.2f}"


def main() -> None:
    names = sys.argv[2:] or list(WORKLOADS)
    if len(sys.argv) < 2 or not set(names) <= set(WORKLOADS):
        sys.exit(f"usage: checked.py BUILD_FOLDER [{'|'.join(WORKLOADS)}]...")
    print("workload         plain s  checked s   time   peak")
    try:
        for name in names:
            print(compare(Path(sys.argv[1]), name), flush=True)
    except BenchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
