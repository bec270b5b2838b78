"""Measures a section round by round, leaving out the runs that the results file already has."""

import hashlib
import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from models import MODELS
from workloads import WORKLOADS

from harness import BenchError, children, results
from harness.allocators import PEERS, TENURE, Allocator
from harness.results import Run, Runs
from harness.sections import Section

T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    """The workloads and allocators that the user named. Naming none selects all."""

    workloads: Collection[str] = ()
    allocators: Collection[str] = ()
    fastest_peers: int | None = None
    """How many peers go on after a case's first round."""

    def has_case(self, name: str) -> bool:
        return not self.workloads or name in self.workloads or name not in WORKLOADS | MODELS

    def has_allocator(self, name: str) -> bool:
        return not self.allocators or name in self.allocators


def running_order(contestants: Sequence[T], round_number: int) -> list[T]:
    """One row of a Williams square, for rounds counted from one.

    A plain rotation would give each contestant the same predecessor in every round. Rotating the
    zigzag 0, 1, -1, 2, -2 changes both the place and the predecessor.
    """
    count = len(contestants)
    zigzag = ((place + 1) // 2 if place % 2 else -place // 2 for place in range(count))
    return [contestants[(step + round_number - 1) % count] for step in zigzag]


def _build_digest(build: Path, allocator: Allocator) -> str:
    if not allocator.name.startswith(TENURE.name):
        return ""
    digest = hashlib.sha256()
    for path in (build / "bin" / "tenure", *sorted((build / "lib").glob("libtenure*.so"))):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _parse(output: str, label: str) -> tuple[dict[str, float], list[float]]:
    """A program's figures, and the times of its steps."""
    try:
        fields = json.loads(output)
        figures = {name: value for name, value in fields.items() if isinstance(value, int | float)}
    except (ValueError, AttributeError) as error:
        raise BenchError(f"{label} printed no JSON object: {output[:200]!r}") from error
    return figures, fields.get("steps", [])


def _slow_peers(earlier: Runs, case: str, kept: int | None) -> list[str]:
    ranking = earlier.ranking(case, [peer.name for peer in PEERS], "seconds")
    return ranking[kept:] if kept else []


def verified_allocators(section: Section, selection: Selection, build: Path) -> list[Allocator]:
    chosen = [each for each in section.allocators if selection.has_allocator(each.name)]
    for allocator in chosen:
        children.verify(build, allocator, huge_pages=section.huge_pages)
    return chosen


def measure(
    section: Section,
    allocators: Sequence[Allocator],
    selection: Selection,
    build: Path,
    rounds: int,
    results_path: Path,
) -> None:
    """Appends each missing run to the file. Runs of another build of Tenure count as missing."""
    done = {run.key: run.build for run in results.load(results_path)}
    cases = [case for case in section.cases(build).items() if selection.has_case(case[0])]
    for number in range(1, (rounds if section.repeats else 1) + 1):
        for case, program in cases:
            earlier = Runs(
                run
                for run in results.load(results_path)
                if run.section == section.name and run.round < number
            )
            slow = _slow_peers(earlier, case, selection.fastest_peers)
            entrants = [each for each in running_order(allocators, number) if each.name not in slow]
            due = [
                each
                for each in entrants
                if done.get((section.name, case, each.name, number)) != _build_digest(build, each)
            ]
            if not due:
                continue
            if program.takes_turns:
                # Their times compare only if they met the same noise.
                due = entrants
            print(f"{section.name}, round {number}: {case}", file=sys.stderr)
            outputs = children.run_each(build, program, due, huge_pages=section.huge_pages)
            for allocator, output in zip(due, outputs, strict=True):
                key = (section.name, case, allocator.name, number)
                digest = _build_digest(build, allocator)
                if section.prints_json:
                    figures, steps = _parse(output, f"{case} under {allocator.name}")
                    run = Run(*key, digest, figures, steps=steps)
                else:
                    run = Run(*key, digest, {}, output)
                results.append(results_path, run)
