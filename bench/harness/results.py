"""The results file: one JSON line for each run, appended as the run ends."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import BenchError
from harness.intervals import Ratio, Series, median_ratio, paired_ratio


@dataclass(frozen=True)
class Run:
    section: str
    case: str
    allocator: str
    round: int
    build: str
    """A digest of Tenure's binaries; empty for a peer."""
    figures: dict[str, float]
    text: str = ""
    """What the program printed, where that is prose rather than figures."""
    steps: list[float] = field(default_factory=list)
    """The seconds of each step of the loop."""

    @property
    def key(self) -> tuple[str, str, str, int]:
        return (self.section, self.case, self.allocator, self.round)


def load(path: Path) -> list[Run]:
    """The runs in a file. A later line replaces an earlier one for the same run."""
    runs = {}
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        if not line.strip():
            continue
        try:
            run = Run(**json.loads(line))
            runs[run.key] = run
        except (ValueError, TypeError) as error:
            raise BenchError(f"{path}:{number}: not a run ({error}); remove that line") from error
    return list(runs.values())


def append(path: Path, run: Run) -> None:
    with path.open("a") as file:
        file.write(json.dumps(asdict(run)) + "\n")


class Runs:
    """The runs of one section, for look-up. Names keep the order of their first run."""

    def __init__(self, runs: Iterable[Run], laps: int = 1) -> None:
        self.laps = laps
        self.all = list(runs)
        self.cases = list(dict.fromkeys(run.case for run in self.all))
        self.allocators = list(dict.fromkeys(run.allocator for run in self.all))

    def series(self, case: str, allocator: str, figure: str) -> Series:
        return {
            run.round: run.figures[figure]
            for run in self.all
            if run.case == case and run.allocator == allocator and figure in run.figures
        }

    def samples(self, case: str, allocator: str, figure: str) -> Series:
        """The series, but with each loop's steps dealt out in turn to laps that count as rounds."""
        if figure != "seconds" or self.laps == 1:
            return self.series(case, allocator, figure)
        return {
            run.round * self.laps + lap: sum(run.steps[lap :: self.laps])
            for run in self.all
            if run.case == case and run.allocator == allocator
            for lap in range(min(self.laps, len(run.steps)))
        }

    def ratio(self, case: str, top: str, bottom: str, figure: str) -> Ratio | None:
        """One allocator's figure over another's, in the rounds that both ran."""
        return paired_ratio([(self.samples(case, top, figure), self.samples(case, bottom, figure))])

    def step_ratio(self, case: str, top: str, bottom: str) -> Ratio | None:
        """The median step's. It passes over a machine's stalls, and over any rare cost too."""
        steps = {(run.allocator, run.round): run.steps for run in self.all if run.case == case}
        return median_ratio(
            [
                ours / theirs
                for (allocator, number), own in steps.items()
                if allocator == top and (bottom, number) in steps
                for ours, theirs in zip(own, steps[bottom, number], strict=True)
            ]
        )

    def ranking(self, case: str, allocators: Sequence[str], figure: str) -> list[str]:
        """Those that ran, best first, by the most that each loses to another in shared rounds."""

        def worst_loss(name: str) -> float:
            ratios = (self.ratio(case, name, other, figure) for other in allocators)
            return max((ratio.mean for ratio in ratios if ratio), default=math.inf)

        ran = (name for name in allocators if self.series(case, name, figure))
        return sorted(ran, key=worst_loss)

    def checksum_faults(self) -> list[str]:
        """One line for each case whose runs did not all compute the same result."""
        faults = []
        for case in self.cases:
            seen: dict[float, set[str]] = {}
            for run in self.all:
                if run.case == case and "checksum" in run.figures:
                    seen.setdefault(run.figures["checksum"], set()).add(run.allocator)
            if len(seen) > 1:
                parts = (f"{value} under {', '.join(sorted(who))}" for value, who in seen.items())
                faults.append(f"{case}: {'; '.join(parts)}")
        return faults
