"""The README's plot: each peer's time, peak and idle memory as a multiple of Tenure's."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from harness.allocators import GLIBC, JEMALLOC, JEMALLOC_TUNED, MIMALLOC, TCMALLOC, TENURE
from harness.intervals import Ratio
from harness.results import Runs

PANELS = {"seconds": "Time", "peak_mib": "Peak memory", "idle_mib": "Idle memory"}

# Mid tones stand out on light and dark pages alike, and the shapes need no colour vision.
INK = "#787f88"
MARKS = {
    GLIBC.name: ("#8a8f98", "M-4-4l8 8m0-8l-8 8"),
    JEMALLOC.name: ("#1f9e77", "M-3.5-3.5h7v7h-7z"),
    JEMALLOC_TUNED.name: ("#c061a8", "M0-5l5 5l-5 5l-5-5z"),
    TCMALLOC.name: ("#3b8be0", "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
    MIMALLOC.name: ("#d9730d", "M0-5l4.5 8h-9z"),
}
TICKS = (0.1, 0.25, 0.5, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20)

LEFT, TOP, ROW, PANEL, GAP = 130, 84, 20, 210, 28
WIDTH = LEFT + len(PANELS) * (PANEL + GAP)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _line(path: str, colour: str, opacity: float) -> str:
    return f'<path d="{path}" stroke="{colour}" opacity="{opacity}"/>'


def _mark(peer: str, x: float, y: float) -> str:
    return f'<use href="#{peer}" x="{x:.1f}" y="{y:.0f}"/>'


def _panel(left: float, title: str, rows: Sequence[dict[str, Ratio]], bars: bool) -> Iterator[str]:
    """Each row has its best peer first."""
    means = [ratio.mean for row in rows for ratio in row.values()]
    low, high = min([0.92, *means]) * 0.97, max([1.1, *means]) * 1.03
    bottom = TOP + ROW * (len(rows) - 0.5)

    def place(value: float) -> float:
        return left + PANEL * math.log(min(max(value, low), high) / low) / math.log(high / low)

    yield _text(left, TOP - 20, title, 'font-weight="bold"')
    labelled: list[float] = []
    for tick in sorted(TICKS, key=lambda tick: abs(math.log(tick))):
        x = place(tick)
        if low < tick < high and all(abs(x - other) > 34 for other in labelled):
            labelled.append(x)
            yield _line(f"M{x:.1f} {TOP - ROW / 2}V{bottom}", INK, 1 if tick == 1 else 0.25)
            yield _text(x, bottom + 15, f"{tick}x", 'text-anchor="middle"')
    for number, row in enumerate(rows):
        y = TOP + ROW * number
        yield _line(f"M{left} {y}h{PANEL}", INK, 0.15)
        yield from (_mark(peer, place(ratio.mean), y) for peer, ratio in row.items())
        best = next(iter(row), "")
        if bars and best and (ends := row[best].interval):
            yield _line(f"M{place(ends[0]):.1f} {y}H{place(ends[1]):.1f}", MARKS[best][0], 1)


def draw(runs: Runs) -> str | None:
    """An SVG with a row for each case, or None if no peer has run beside Tenure."""
    ratios = {
        figure: [
            {
                peer: ratio
                for peer in runs.ranking(case, list(MARKS), figure)
                if (ratio := runs.ratio(case, peer, TENURE.name, figure))
            }
            for case in runs.cases
        ]
        for figure in PANELS
    }
    if not any(row for rows in ratios.values() for row in rows):
        return None
    title = "Each allocator as a multiple of Tenure: right of the 1x line is slower or larger"
    height = TOP + ROW * len(runs.cases) + 36
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
        f' font-family="sans-serif" font-size="13" fill="{INK}"><title>{title}</title><defs>',
        *(
            f'<path id="{peer}" d="{path}" fill="none" stroke="{colour}" stroke-width="1.7"/>'
            for peer, (colour, path) in MARKS.items()
        ),
        "</defs>",
        _text(LEFT, 16, title, 'font-weight="bold"'),
        _text(LEFT, height - 8, "A bar is the 95% interval of the fastest peer, cut at the edges."),
    ]
    x = LEFT + 5
    for peer in filter(runs.allocators.__contains__, MARKS):
        parts += [_mark(peer, x, 35), _text(x + 10, 39, peer)]
        x += 40 + 7 * len(peer)
    for number, case in enumerate(runs.cases):
        parts.append(_text(LEFT - 10, TOP + ROW * number + 4, case, 'text-anchor="end"'))
    for number, (figure, name) in enumerate(PANELS.items()):
        parts += _panel(LEFT + number * (PANEL + GAP), name, ratios[figure], figure == "seconds")
    return "\n".join([*parts, "</svg>\n"])
