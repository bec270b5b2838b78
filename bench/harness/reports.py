"""What each section prints, and the targets that it holds Tenure to."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.allocators import (
    GLIBC,
    MEMRAY,
    MEMRAY_NATIVE,
    PEERS,
    TCMALLOC,
    TENURE,
    TENURE_RECORD,
    TENURE_RECORD_NO_WHY,
    Allocator,
)
from harness.intervals import Ratio, paired_ratio
from harness.results import Runs
from harness.tables import ABSENT, judged, medians, ratio_text, table, targets, verdict

MIB = 1 << 20
FEW_BLOCKS = "1000 live"
MANY_BLOCKS = "10000 live"


@dataclass(frozen=True)
class WorkloadTarget:
    title: str
    figure: str
    each_limit: float | None
    mean_limit: float | None
    is_time: bool = False


MEMORY_TARGETS = (
    WorkloadTarget("Peak memory", "peak_mib", 1.00, None),
    WorkloadTarget("Idle memory", "idle_mib", 1.00, None),
)
START_UP = WorkloadTarget("Start-up", "startup_seconds", None, None, is_time=True)
WORKLOAD_TARGETS = (
    WorkloadTarget("Loop time", "seconds", 1.02, 0.98, is_time=True),
    *MEMORY_TARGETS,
    START_UP,
)
UVICORN_TARGETS = (
    WorkloadTarget("Time of the load", "seconds", 1.02, None, is_time=True),
    WorkloadTarget("Median latency", "median_ms", None, None, is_time=True),
    WorkloadTarget("99th-percentile latency", "p99_ms", None, None, is_time=True),
    *MEMORY_TARGETS,
    START_UP,
)
SMALL_TARGETS = (
    WorkloadTarget("Time", "seconds", 1.10, None, is_time=True),
    WorkloadTarget("Peak memory", "peak_mib", 1.10, None),
)


def _against_best_peers(runs: Runs, target: WorkloadTarget) -> list[list[str]]:
    rows = []
    pairs = []
    for case in runs.cases:
        ranking = runs.ranking(case, [peer.name for peer in PEERS], target.figure)
        if not ranking:
            continue
        peer = ranking[0]
        pair = (
            runs.samples(case, TENURE.name, target.figure),
            runs.samples(case, peer, target.figure),
        )
        pairs.append(pair)
        cells = judged(paired_ratio([pair]), target.each_limit, is_time=target.is_time)
        rows.append([f"{target.title}, {case}", peer, *cells])
    if target.mean_limit is not None or (target is START_UP and len(pairs) > 1):
        cells = judged(paired_ratio(pairs), target.mean_limit, is_time=target.is_time)
        rows.append([f"{target.title}, geometric mean of {len(pairs)}", "best of each", *cells])
    return rows


def _times_against(runs: Runs, peer: str, title: str, figure: str, limit: float) -> list[list[str]]:
    rows = []
    for case in runs.cases:
        ratio = runs.ratio(case, TENURE.name, peer, figure)
        rows.append([f"{title}, {case}", peer, *judged(ratio, limit, is_time=True)])
    return rows


def _with_targets(runs: Runs, caption: str, wanted: Sequence[WorkloadTarget]) -> list[str]:
    return [
        medians(runs, caption, [target.figure for target in wanted]),
        targets(row for target in wanted for row in _against_best_peers(runs, target)),
    ]


def workloads(runs: Runs) -> list[str]:
    caption = "Median loop seconds / peak MiB / MiB after two idle seconds / start-up CPU seconds"
    return _with_targets(runs, caption, WORKLOAD_TARGETS)


def uvicorn(runs: Runs) -> list[str]:
    caption = "Median seconds / p50 ms / p99 ms / peak MiB / idle MiB / start-up CPU seconds"
    return _with_targets(runs, caption, UVICORN_TARGETS)


def gunicorn(runs: Runs) -> list[str]:
    caption = "Median peak MiB / MiB after two idle seconds, of the whole process tree"
    return _with_targets(runs, caption, MEMORY_TARGETS)


def recording(runs: Runs) -> list[str]:
    """Each recorder is held against the allocator that it runs on."""

    def cost(recorder: Allocator, plain: Allocator, cases: Sequence[str]) -> Ratio | None:
        return paired_ratio(
            [
                (
                    runs.samples(case, recorder.name, "seconds"),
                    runs.samples(case, plain.name, "seconds"),
                )
                for case in cases
            ]
        )

    rows = []
    for title, cases in [*((case, [case]) for case in runs.cases), ("Geometric mean", runs.cases)]:
        others = [runs.step_ratio(title, TENURE_RECORD.name, TENURE.name)]
        others += [cost(TENURE_RECORD_NO_WHY, TENURE, cases)]
        others += (cost(each, GLIBC, cases) for each in (MEMRAY, MEMRAY_NATIVE))
        rows.append(
            [
                title,
                *judged(cost(TENURE_RECORD, TENURE, cases), 1.02, is_time=True),
                *(ABSENT if ratio is None else ratio_text(ratio) for ratio in others),
            ]
        )
    heads = ["Loop time", "--record / tenure", "Target", "Verdict", "Median step", "TENURE_WHY=0"]
    return [
        medians(runs, "Median loop seconds / peak MiB", ["seconds", "peak_mib"]),
        table([*heads, "memray / glibc", "memray --native / glibc"], rows),
    ]


def traces(runs: Runs) -> list[str]:
    rows = []
    for run in runs.all:
        live, held = run.figures["peak_live_bytes"], run.figures["peak_held_bytes"]
        limit = 1.03 * live + 8 * MIB
        sizes = [f"{size / MIB:.1f}" for size in (live, held, limit)]
        rows.append([run.case, *sizes, f"{held / live:.3f}", verdict(held, limit)])
    heads = ["Trace", "Peak live MiB", "Peak held MiB", "Target (1.03 x live + 8)", "Held / live"]
    return [table([*heads, "Verdict"], rows)]


def bursty(runs: Runs) -> list[str]:
    caption = "Median latency ms / 99th-percentile latency ms / MiB at the end of a gap"
    return [
        medians(runs, caption, ["median_ms", "p99_ms", "idle_mib"]),
        targets(
            _times_against(runs, TCMALLOC.name, "Median latency", "median_ms", 1.10)
            + _times_against(runs, TCMALLOC.name, "99th-percentile latency", "p99_ms", 1.10)
        ),
    ]


def _call_medians(runs: Runs) -> str:
    return medians(runs, "Median nanoseconds for one free and one malloc", ["pair_ns"])


def calls(runs: Runs) -> list[str]:
    rows = _times_against(runs, TCMALLOC.name, "Time per call", "pair_ns", 1.00)
    return [_call_medians(runs), targets(rows)]


def small(runs: Runs) -> list[str]:
    return _with_targets(runs, "Median seconds / peak MiB", SMALL_TARGETS)


def starts(runs: Runs) -> list[str]:
    target = WorkloadTarget("Time", "seconds", None, None, is_time=True)
    return [
        medians(runs, "Median milliseconds from start to exit", ["run_ms"]),
        targets(_against_best_peers(runs, target)),
    ]


def scaling(runs: Runs) -> list[str]:
    many, few = (runs.series(case, TENURE.name, "pair_ns") for case in (MANY_BLOCKS, FEW_BLOCKS))
    cells = judged(paired_ratio([(many, few)]), 1.5, is_time=True)
    return [_call_medians(runs), targets([[f"Time per call, {MANY_BLOCKS}", FEW_BLOCKS, *cells]])]


def library(runs: Runs) -> list[str]:
    return [f"`{run.case}`:\n\n```\n{run.text.rstrip()}\n```" for run in runs.all]
