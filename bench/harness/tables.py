"""Markdown tables of medians, and of ratios judged against their targets."""

import statistics
from collections.abc import Iterable, Sequence

from harness.intervals import Ratio
from harness.results import Runs

ABSENT = "-"
UNSURE = "cannot tell"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def median_text(runs: Runs, case: str, allocator: str, figure: str) -> str:
    values = runs.series(case, allocator, figure).values()
    if not values:
        return ABSENT
    median = statistics.median(values)
    return f"{median:.0f}" if median >= 100 else f"{median:#.3g}"


def medians(runs: Runs, caption: str, figures: Sequence[str]) -> str:
    """A case in each row, an allocator in each column, and the figures in each cell."""
    rows = [
        [
            case,
            *(
                " / ".join(median_text(runs, case, allocator, figure) for figure in figures)
                for allocator in runs.allocators
            ),
        ]
        for case in runs.cases
    ]
    return f"{caption}:\n\n{table(['Case', *runs.allocators], rows)}"


def ratio_text(ratio: Ratio) -> str:
    if ratio.interval is None:
        return f"{ratio.mean:.3f}"
    return f"{ratio.mean:.3f} ({ratio.interval[0]:.3f} to {ratio.interval[1]:.3f})"


def verdict(value: float, limit: float) -> str:
    return "met" if value <= limit else "**missed**"


def judged(ratio: Ratio | None, limit: float | None, *, is_time: bool) -> list[str]:
    """The cells ratio, target and verdict. A verdict needs the whole interval on one side.

    One round has no interval. It says something of memory, which varies little, but not of time.
    """
    target = "none" if limit is None else f"at most {limit:.2f}"
    if ratio is None:
        return [ABSENT, target, "not measured"]
    if limit is None:
        said = ABSENT
    elif ratio.interval is None:
        said = f"{UNSURE if is_time else verdict(ratio.mean, limit)} in one round"
    else:
        low, high = (verdict(end, limit) for end in ratio.interval)
        said = low if low == high else UNSURE
    return [ratio_text(ratio), target, said]


def targets(rows: Iterable[Sequence[str]]) -> str:
    return table(["Measure", "Against", "Ratio (95% interval)", "Target", "Verdict"], rows)
