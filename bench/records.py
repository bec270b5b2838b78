#!/usr/bin/env python3
"""A Python program of small objects only: it builds, encodes and replaces dictionaries."""

import json

from measuring import finish, status_mib, time_steps

SHELVES = 100
RECORDS_PER_SHELF = 200
REPLACEMENTS = 1000
STEPS = 20


def make_shelf(first: int) -> list[dict[str, object]]:
    return [
        {"id": number, "name": f"record {number}", "tags": [str(number % 7), str(number % 11)]}
        for number in range(first, first + RECORDS_PER_SHELF)
    ]


def measure() -> dict[str, float]:
    shelves = [make_shelf(shelf) for shelf in range(SHELVES)]

    def replace(step: int) -> float:
        length = 0
        for number in range(REPLACEMENTS * step // STEPS, REPLACEMENTS * (step + 1) // STEPS):
            text = json.dumps(make_shelf(number))
            shelves[number * 37 % SHELVES] = json.loads(text)
            length += len(text)
        return length

    return {**time_steps(replace, STEPS), "peak_mib": status_mib("VmHWM")}


if __name__ == "__main__":
    finish(measure())
