"""tenure run --check on Python programs."""

import json
import sys
from signal import SIGSEGV

import pytest
from checkout import TESTS
from findings import PROGRAMS, frames, line_of
from launching import run


@pytest.mark.parametrize("flags", [[], ["-X", "faulthandler"]])
def test_findings_have_python_lines(tenure, flags):
    script = PROGRAMS / "stale_view.py"
    result = run([tenure, "run", "--check", sys.executable, *flags, script])
    assert result.status == -SIGSEGV
    for heading, function, mark in [
        ("accessed at", "main", "read"),
        ("released at", "main", "release"),
        ("allocated at", "load", "allocate"),
    ]:
        ours = [frame for frame in frames(result, heading) if script.name in frame]
        assert ours[0] == f"{function} ({script}:{line_of(script.name, mark)})"
    assert ("Fatal Python error: Segmentation fault" in result.errors) == bool(flags)


def test_numpy_raises_no_alarm(tenure):
    command = [sys.executable, PROGRAMS / "numpy_odd_sizes.py"]
    checked = run([tenure, "run", "--check", "--quiet", *command]).check()
    assert (checked.notes, checked.output) == ([], run(command).check().output)


def test_onnx_runtime_raises_no_alarm(tenure):
    script = TESTS / "agent" / "programs" / "ort_session.py"
    flags = ["--check", "--quiet"]
    result = run([tenure, "run", *flags, sys.executable, script, "default"]).check()
    assert (result.notes, json.loads(result.output)["has_arena"]) == ([], False)


def test_the_numpy_adapter_frees_checked_blocks(build_dir):
    script = """
import numpy as np, tenure
tenure.use_for_numpy()
array = np.ones(100_001)
assert array.ctypes.data % 4096 != 0 and tenure.stats().live_bytes > 0
del array
print(tenure.stats().live_bytes)
"""
    env = {"TENURE_CHECK": "1", "PYTHONPATH": build_dir / "python"}
    result = run([sys.executable, "-c", script], env).check()
    assert (result.output, result.errors) == ("0\n", "")
