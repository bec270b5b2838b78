"""`tenure devices`, as a user runs it."""

import os
import re
import subprocess

import pytest


@pytest.fixture
def run(tenure, tmp_path):
    """Runs the command with the machine's OpenCL drivers and GPUs hidden."""
    hidden = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": "", "CUDA_VISIBLE_DEVICES": ""}
    return lambda *arguments: subprocess.run(
        [tenure, *arguments], env=os.environ | hidden, capture_output=True, text=True, timeout=120
    )


def test_the_host_comes_first_with_its_memory_and_limits(run):
    result = run("devices")
    assert result.returncode == 0
    size = r"[1-9][0-9.]* (?:[KMGTPE]i)?B"
    assert re.match(
        rf"host +\S.*\n  memory +{size}, {size} free\n"
        rf"  largest allocation +{size}\n  alignment +{size}\n",
        result.stdout,
    )


@pytest.mark.parametrize("backend", ["opencl", "cuda"])
def test_a_missing_backend_gets_the_same_reason_as_opening_it(run, backend):
    result = run("devices")
    listed = re.search(rf"^{backend} +unavailable: (.+)$", result.stdout, re.MULTILINE)
    assert result.returncode == 0
    assert listed, result.stdout
    opened = run("replay", "--device", backend, "trace.csv")
    assert opened.returncode == 1
    assert listed[1] in opened.stderr


def test_an_argument_is_refused(run):
    result = run("devices", "host")
    assert (result.returncode, result.stdout) == (2, "")
    assert "unexpected argument 'host'" in result.stderr
