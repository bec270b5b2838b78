"""Runs each SCENARIO of scenarios/*.c in a process of its own."""

import re
from pathlib import Path

import pytest
from launching import run

SKIPPED = 77
SCENARIOS = [
    pytest.param(name, flags, id=name)
    for source in sorted((Path(__file__).parent / "scenarios").glob("*.c"))
    for name, flags in re.findall(r'^SCENARIO\((\w+),\s+"(.*)"\)', source.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize(("name", "flags"), SCENARIOS)
def test_scenario(build, name, flags):
    result = run(build.tenure_run(build.program("scenarios"), name, flags=flags))
    if result.status == SKIPPED:
        pytest.skip(result.errors.strip())
    result.check()


def test_no_scenario_is_left_out(build):
    listed = run([build.program("scenarios")]).check().output
    assert sorted(listed.splitlines()) == sorted(" ".join(each.values) for each in SCENARIOS)
