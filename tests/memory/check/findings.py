"""Reads what checked mode prints."""

import re
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


def line_of(source, mark):
    """The number of the line that a comment marks with "at: MARK"."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if re.search(rf"at: {mark}\b", line)]
    return number


def frames(result, heading, index=0):
    """The frames under the `index`th heading of that name."""
    found = re.findall(rf"tenure:   {heading}:\n((?:tenure:     .*\n)+)", result.errors)
    assert len(found) > index, result.errors
    return [line.removeprefix("tenure:").strip() for line in found[index].splitlines()]


def headlines(result):
    """The first line of each finding, without its process and address."""
    lines = [line.removeprefix("tenure: ") for line in result.notes]
    return [re.sub(r" in process \d+| at 0x\w+", "", line) for line in lines if line[0] != " "]


def assert_starts_at(result, heading, source, mark, index=0):
    first = frames(result, heading, index)[0]
    assert first.endswith(f"{source}:{line_of(source, mark)})"), result.errors
