"""tenure run --check on PyTorch, and on the benchmark's workloads."""

import json
import sys
from signal import SIGSEGV

import pytest
from checkout import ROOT, TESTS
from findings import PROGRAMS, frames, line_of
from launching import run


def run_checked(tenure, *arguments):
    flags = ["--check", "--quiet"]
    return run([tenure, "run", *flags, sys.executable, *arguments], timeout_s=900)


@pytest.mark.parametrize(
    "name",
    ["bert-serve", "vision-serve", "gpt-generate", "bert-train", "numpy-features", "ort-serve"],
)
def test_a_workload_raises_no_alarm_and_gives_the_same_result(tenure, name):
    script = ROOT / "bench" / "workloads.py"
    checked = run_checked(tenure, script, name).check()
    plain = run([sys.executable, script, name], timeout_s=900).check()
    assert checked.notes == []
    assert json.loads(checked.output)["checksum"] == pytest.approx(
        json.loads(plain.output)["checksum"], rel=1e-4
    )


def test_forked_loader_workers_raise_no_alarm(tenure):
    script = TESTS / "agent" / "programs" / "torch_loader.py"
    assert run_checked(tenure, script).check().notes == []


def test_a_view_of_resized_storage_names_its_lines(tenure):
    script = PROGRAMS / "stale_tensor.py"
    result = run_checked(tenure, script)
    assert result.status == -SIGSEGV
    for heading, mark in [("allocated", "allocate"), ("released", "release"), ("accessed", "read")]:
        assert f"<module> ({script}:{line_of(script.name, mark)})" in frames(
            result, f"{heading} at"
        )


def test_kernels_on_odd_sizes_raise_no_alarm(tenure):
    assert run_checked(tenure, PROGRAMS / "torch_odd_sizes.py").check().notes == []
