#!/usr/bin/env python3
"""How often the verdict is right on the programs of tests/corpus.

A program's opening comment says what is right, in lines of this form:

    Verdict: growing           or "not growing"
    Kept by: history           for a leak: the variable to fix, or "nothing" if none points to it

The report must name first one of the lines that end in ALLOCATES, if there are any.
Recordings are kept, and a program is run only if it has none, so judging again takes seconds.
Each row gives the outcome, the share of the peak that is unexplained, and the verdict.
A leak's first chain must name that variable. Chains are scored where the verdict is right.
The exit status is 1 if a chain names another variable, or under nine in ten name the right one; or
if a verdict or a line is wrong, or over a tenth are "cannot tell".
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORPUS = Path(__file__).resolve().parents[1] / "tests/corpus"
COMPILERS = {".c": "cc", ".cpp": "c++"}
GROWING, NOT_GROWING, CANNOT_TELL = "growing", "not growing", "cannot tell"


@dataclass(frozen=True)
class Program:
    path: Path
    verdict: str
    kept_by: str | None
    lines: frozenset[int]

    @staticmethod
    def read(path: Path) -> "Program":
        text = path.read_text()
        fields = dict(re.findall(r"^(?: \* )?(Verdict|Kept by): (.+)$", text, re.MULTILINE))
        if fields.get("Verdict") != (GROWING if "Kept by" in fields else NOT_GROWING):
            sys.exit(f"{path} does not say what is right (see {sys.argv[0]} --help)")
        lines = (n for n, line in enumerate(text.splitlines(), 1) if line.endswith(" ALLOCATES"))
        return Program(path, fields["Verdict"], fields.get("Kept by"), frozenset(lines))

    @property
    def name(self) -> str:
        return str(self.path.relative_to(CORPUS).with_suffix(""))

    def is_named_by(self, finding: dict[str, Any]) -> bool:
        """The recording may come from another checkout."""
        return any(
            Path(frame["file"]).name == self.path.name and frame["line"] in self.lines
            for frame in finding["frames"][:1]
        )


def record(tenure: Path, program: Program, recording: Path) -> None:
    command: list[str | Path] = [sys.executable, "-B", program.path]
    if program.path.suffix in COMPILERS:
        command = [recording.with_suffix("")]
        compiler = COMPILERS[program.path.suffix]
        subprocess.run([compiler, "-g", program.path, "-o", command[0]], check=True)
    recording.unlink(missing_ok=True)
    result = subprocess.run(
        [tenure, "run", "--quiet", "--record", recording, "--", *command],
        env={
            **os.environ,
            "PYTHONPATH": str(CORPUS),
            "ORT_DISABLE_TELEMETRY": "1",
            "OMP_NUM_THREADS": "1",
        },
        capture_output=True,
        text=True,
        timeout=600,
    )
    if result.returncode not in (0, -signal.SIGKILL):
        recording.unlink(missing_ok=True)
        sys.exit(f"{program.name} failed with status {result.returncode}:\n{result.stderr}")


def find_unexplained(split: dict[str, Any]) -> int:
    return sum(part["bytes"] for part in split["parts"] if part["part"] == "unexplained")


def judge(program: Program, report: dict[str, Any]) -> str:
    verdict = report["outcome"].replace("_", " ")
    if verdict == CANNOT_TELL:
        return CANNOT_TELL
    if verdict != program.verdict:
        return "missed leak" if verdict == NOT_GROWING else "false alarm"
    first = report["growing"][:1] or report["levelled"][:1] + report["peak_owners"][:1]
    if program.lines and not any(map(program.is_named_by, first)):
        return "wrong line"
    return "false alarm" if "Fragmented" in report["verdict"] else "right"


def judge_chains(program: Program, report: dict[str, Any]) -> tuple[str, str]:
    """Any chain of the first finding that leads elsewhere makes it wrong."""

    def is_right(steps: list[dict[str, Any]]) -> bool:
        if program.kept_by == "nothing":
            return bool(steps[0]["link"] == "lost")
        names = (step["name"].split(" in ")[0].rsplit(".")[-1] for step in steps)
        return program.kept_by in names

    finding = report["growing"][0]
    chains = [chain for chain in finding["kept_by"] if chain["steps"][0]["link"] != "unnamed"]
    if not chains:
        return "no chain", finding.get("kept_by_problem", "")
    wrong = [chain for chain in chains if not is_right(chain["steps"])]
    return ("wrong chain", wrong[0]["text"]) if wrong else ("right chain", chains[0]["text"])


def summarise(programs: list[Program], outcomes: Counter[str]) -> None:
    leak_count = sum(program.verdict == GROWING for program in programs)
    chained_count = outcomes["right chain"] + outcomes["wrong chain"] + outcomes["no chain"]
    rows = [
        ('Leaks called "Not growing"', "missed leak", leak_count),
        ('Sound programs called "Growing"', "false alarm", len(programs) - leak_count),
        ('"Cannot tell"', CANNOT_TELL, len(programs)),
        ("Right verdict, wrong line", "wrong line", sum(bool(each.lines) for each in programs)),
        ("Over 5% of the peak unexplained", "unexplained", len(programs)),
        ("The chain names the variable", "right chain", chained_count),
        ("A chain names a wrong one", "wrong chain", chained_count),
    ]
    print()
    for title, outcome, total in rows:
        share = outcomes[outcome] / max(total, 1)
        print(f"{title:32} {outcomes[outcome]:3} of {total:3} {share:6.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="only the programs whose names contain one")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--recordings", type=Path, help="their folder (default: BUILD/corpus)")
    parser.add_argument("--again", action="store_true", help="replace the recordings")
    options = parser.parse_args()
    tenure = options.build.resolve() / "bin/tenure"
    folder = (options.recordings or options.build / "corpus").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    paths = sorted(path for path in CORPUS.glob("*/*/*") if path.suffix in (".py", *COMPILERS))
    programs = [
        program
        for program in map(Program.read, paths)
        if any(name in program.name for name in options.names or [""])
    ]
    if not programs:
        parser.error(f"no program in {CORPUS} has such a name")
    outcomes: Counter[str] = Counter()
    for program in programs:
        recording = folder / f"{program.path.stem}.tenure"
        if options.again or not recording.exists():
            record(tenure, program, recording)
        command: list[str | Path] = [tenure, "report", "--json", recording]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        outcome = judge(program, report)
        peak = report["memory"]["peak"]
        share = find_unexplained(peak) / max(peak["resident_bytes"], 1)
        outcomes["unexplained"] += share > 0.05
        outcomes[outcome] += 1
        print(f"{outcome:12} {program.name:42} {share:4.0%} {report['verdict']}", flush=True)
        if program.kept_by is not None and outcome == "right":
            outcome, words = judge_chains(program, report)
            outcomes[outcome] += 1
            print(f"{outcome:12} {'':42} {words}", flush=True)
    summarise(programs, outcomes)
    is_met = outcomes["right"] + min(outcomes[CANNOT_TELL], len(programs) // 10) == len(programs)
    is_met &= outcomes["wrong chain"] == 0 and outcomes["right chain"] >= 9 * outcomes["no chain"]
    sys.exit(0 if is_met else 1)


if __name__ == "__main__":
    main()
