"""NumPy's own core tests under Tenure. A test may fail only if it also fails without."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from launching import run

SUITE = Path(np.__file__).parent / "_core" / "tests"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-rfE", "-m", "not slow", "-p", "no:cacheprovider"]


def failures_of(command, folder):
    result = run(command, cwd=folder, timeout_s=3000)
    assert result.status in (0, 1), result.output[-4000:] + result.errors
    print(result.output.splitlines()[-1])
    return set(re.findall(r"^(?:FAILED|ERROR) (\S+)", result.output, re.MULTILINE)), result.output


def test_no_core_test_fails_because_of_tenure(build, tmp_path):
    if not SUITE.is_dir():
        pytest.skip("this NumPy was installed without its tests")
    # An empty configuration keeps this project's own out of NumPy's tests.
    (tmp_path / "pytest.ini").touch()
    command = [*PYTEST, "-c", "pytest.ini", "--rootdir", SUITE, "--confcutdir", SUITE.parent.parent]
    failures, output = failures_of(build.tenure_run(*command, SUITE, flags="--quiet"), tmp_path)
    assert int(re.search(r"(\d+) passed", output.splitlines()[-1])[1]) > 10_000
    if failures:
        files = sorted({SUITE / Path(failure.split("::")[0]).name for failure in failures})
        assert failures <= failures_of([*command, *files], tmp_path)[0]
