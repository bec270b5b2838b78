"""The pool's peak_held_bytes against the kernel's count of peak resident memory."""

import json
import os
import random
import subprocess

import pytest
from checkout import ROOT

MIB = 1 << 20
TRACES = ROOT / "bench" / "traces"


def replay(tenure, trace, *flags):
    """Returns the bytes that the pool says it held, and the most that were resident."""
    command = [tenure, "replay", trace, "--json", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return json.loads(output)["peak_held_bytes"], usage.ru_maxrss * 1024


def assert_agree(held_bytes, resident_bytes):
    # Below: gaps that no block covered, where huge pages are off. Above: the program itself.
    assert 0.97 * held_bytes <= resident_bytes <= held_bytes + 8 * MIB


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    """Eight blocks of 12 to 24 MiB, replaced at random. A child's peak starts from its parent's,
    so this has to stay well above Python's own size."""
    generator = random.Random(1)
    rows = ["event,id,bytes"]
    live = []
    for block in range(14):
        if len(live) == 8:
            rows.append(f"free,{live.pop(generator.randrange(8))}")
        live.append(f"{block},{generator.randrange(12 * MIB, 24 * MIB)}")
        rows.append(f"alloc,{live[-1]}")
    path = tmp_path_factory.mktemp("traces") / "churn.csv"
    path.write_text("\n".join(rows))
    return path


@pytest.mark.parametrize("policy", ["default", "naive", "exact"])
def test_held_bytes_are_what_the_kernel_counts(tenure, churn, policy):
    assert_agree(*replay(tenure, churn, "--policy", policy, "--touch"))


def test_held_bytes_of_a_recorded_trace_are_what_the_kernel_counts(tenure):
    assert_agree(*replay(tenure, TRACES / "gpt-generate.csv", "--touch"))


def test_nothing_is_touched_unless_asked(tenure):
    held_bytes, resident_bytes = replay(tenure, TRACES / "numpy-features.csv", "--policy", "exact")
    assert resident_bytes < held_bytes / 100
