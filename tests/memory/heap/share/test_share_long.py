"""The stress test at length, and with the folding left to Tenure."""

import re

import pytest
from launching import run

WRONG_BYTES = 3


@pytest.mark.parametrize("seed", range(2, 6))
@pytest.mark.parametrize(("manner", "folded_mib"), [("asks", 600), ("waits", 100)])
def test_no_write_is_lost(build, stress, full_cgroup, seed, manner, folded_mib):
    command = build.tenure_run(stress, str(seed), str(folded_mib), manner, flags="--share")
    result = run(command, full_cgroup, timeout_s=1500).check()
    writes, workers_killed, helpers_killed = map(int, re.findall(r"\d+", result.output))
    assert writes > 0 and workers_killed > 0 and (helpers_killed > 0 or manner == "waits")


@pytest.mark.parametrize("seed", range(2, 6))
def test_the_same_loses_writes_without_the_barrier(build, stress, seed):
    command = build.tenure_run(stress, str(seed), "100000", "asks")
    assert run(command, {"TENURE_SHARE": "manual"}, timeout_s=1500).status == WRONG_BYTES
