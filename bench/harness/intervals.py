"""Ratios of paired measurements, with Student's t intervals taken on their logarithms."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95

Series = Mapping[int, float]
"""One figure by round."""


@dataclass(frozen=True)
class Ratio:
    """A geometric mean and its 95% interval. A single round has no interval."""

    mean: float
    interval: tuple[float, float] | None


def _central_probability(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)), by the finite series for whole degrees of freedom."""
    odd = freedom % 2
    term = math.cos(angle) ** odd
    total = 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total


def critical_t(freedom: int) -> float:
    """The two-sided 95% point of Student's t distribution."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        if _central_probability(middle, freedom) < CONFIDENCE:
            low = middle
        else:
            high = middle
    return math.sqrt(freedom) * math.tan(low)


def paired_ratio(pairs: Sequence[tuple[Series, Series]]) -> Ratio | None:
    """The geometric mean of numerator / denominator over all pairs of series.

    Each round that every series has gives one sample. Without such a round the result is None.
    """
    if not pairs:
        return None
    rounds = set.intersection(*(set(series) for pair in pairs for series in pair))
    logs = [
        statistics.fmean(math.log(top[number] / bottom[number]) for top, bottom in pairs)
        for number in sorted(rounds)
    ]
    if not logs:
        return None
    mean = statistics.fmean(logs)
    if len(logs) == 1:
        return Ratio(math.exp(mean), None)
    margin = critical_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(math.exp(mean), (math.exp(mean - margin), math.exp(mean + margin)))


def median_ratio(ratios: Sequence[float]) -> Ratio | None:
    """The median, between the order statistics that the sign test gives. Those need six ratios."""
    if not ratios:
        return None
    ordered, count = sorted(ratios), len(ratios)
    tails = itertools.accumulate(math.comb(count, below) / 2**count for below in range(count))
    rank = sum(tail <= (1 - CONFIDENCE) / 2 for tail in tails)
    return Ratio(statistics.median(ordered), (ordered[rank - 1], ordered[-rank]) if rank else None)
