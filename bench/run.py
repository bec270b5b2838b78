#!/usr/bin/env python3
"""Runs Tenure beside other allocators and prints Markdown tables of ratios against its targets."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import BenchError, plot, results, rounds
from harness.results import Run, Runs
from harness.rounds import Selection
from harness.sections import PLOTTED, SECTIONS, Section
from models import MODELS
from workloads import WORKLOADS


def name_list(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(choices)}")
        return names

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--rounds", type=positive, default=9, metavar="N", help="default: 9")
    lists = {
        "--only": [section.name for section in SECTIONS],
        "--workload": [*WORKLOADS, *MODELS],
        "--allocator": [each.name for section in SECTIONS for each in section.allocators],
    }
    for flag, names in lists.items():
        choices = list(dict.fromkeys(names))
        parser.add_argument(
            flag, type=name_list(choices), default=[], metavar="NAME,...", help=", ".join(choices)
        )
    parser.add_argument("--results", type=Path, metavar="FILE", help="the file to add to or resume")
    parser.add_argument("--print-only", action="store_true", help="print FILE and run nothing")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="default: beside FILE")
    parser.add_argument(
        "--fastest", type=positive, metavar="N", help="after round 1, run only the N fastest peers"
    )
    parser.add_argument(
        "--laps", type=positive, default=1, metavar="N", help="count each loop as N samples of time"
    )
    arguments = parser.parse_args()
    if arguments.print_only and arguments.results is None:
        parser.error("--print-only needs --results FILE")
    return arguments


def print_section(section: Section, runs: Runs) -> bool:
    """Returns whether the checksums agree."""
    blocks = [f"## {section.title}"]
    if section.repeats:
        counts = Counter((run.case, run.allocator) for run in runs.all).values()
        fewest, most = min(counts), max(counts)
        blocks.append(f"Rounds: {most}." if fewest == most else f"Rounds: {fewest} to {most}.")
    if runs.laps > 1:
        blocks.append(f"Each loop counts as {runs.laps} laps, which share one process's luck.")
    if len({run.build for run in runs.all if run.build}) > 1:
        blocks.append("**These runs come from more than one build of Tenure.**")
    blocks += section.report(runs)
    faults = runs.checksum_faults()
    blocks += [f"**Checksums differ** in {fault}" for fault in faults]
    print("\n\n".join(blocks), end="\n\n")
    return not faults


def write_plot(chosen: list[Run], laps: int, path: Path) -> None:
    plotted = (run for name in PLOTTED for run in chosen if run.section == name)
    picture = plot.draw(Runs(plotted, laps))
    if picture is not None:
        path.write_text(picture)
        print(f"the plot is in {path}", file=sys.stderr)


def print_report(sections: Sequence[Section], chosen: list[Run], laps: int) -> None:
    agreements = []
    for section in sections:
        own = [run for run in chosen if run.section == section.name]
        runs = Runs(own, laps if all(run.steps for run in own) else 1)
        if runs.all:
            agreements.append(print_section(section, runs))
    if not agreements:
        raise BenchError("no run matches the chosen sections, workloads and allocators")
    if not all(agreements):
        raise BenchError("some programs did not compute the same result in every run")


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    sections = [each for each in SECTIONS if not arguments.only or each.name in arguments.only]
    selection = Selection(arguments.workload, arguments.allocator, arguments.fastest)
    path = arguments.results or build / "bench" / time.strftime("results-%Y%m%d-%H%M%S.jsonl")
    if not arguments.print_only:
        # A missing peer should stop the run now, not an hour into it.
        entrants = [rounds.verified_allocators(section, selection, build) for section in sections]
        path.touch()
        print(f"raw runs go to {path}; resume with --results", file=sys.stderr)
        for section, allocators in zip(sections, entrants, strict=True):
            rounds.measure(section, allocators, selection, build, arguments.rounds, path)
    chosen = [
        run
        for run in results.load(path)
        if any(run.section == section.name for section in sections)
        and selection.has_case(run.case)
        and selection.has_allocator(run.allocator)
    ]
    print_report(sections, chosen, arguments.laps)
    write_plot(chosen, arguments.laps, arguments.plot or path.with_name(f"{path.name}.svg"))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted; the finished runs are in the results file")
