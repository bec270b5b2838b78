"""NumPy programs under Tenure."""

import sys

import pytest
from launching import run

COMPUTATION = """
import hashlib
import numpy as np

draw = np.random.default_rng(0)
digest, kept = hashlib.sha256(), []
for _ in range(12):
    data = draw.random((draw.integers(100, 4000), 128))
    padded = np.zeros((len(data) + 100, 128))
    padded[: len(data)] = np.sort(data, axis=0) - data.mean(axis=0)
    padded.resize((len(data) + 300, 128), refcheck=False)
    kept.append(np.abs(np.fft.rfft(padded)) @ data[:65])
for result in kept:
    digest.update(result)
print(digest.hexdigest())
"""


def python(script):
    return [sys.executable, "-c", script]


@pytest.mark.parametrize("flags", ["", "--keep 0", "--no-huge-pages"])
def test_results_are_identical(build, flags):
    pooled = run(build.tenure_run(*python(COMPUTATION), flags=flags)).check()
    assert pooled.output == run(python(COMPUTATION)).check().output


def test_a_refusal_is_a_memory_error_and_the_next_array_is_served(build):
    script = """
import numpy as np
try:
    np.ones(1 << 30, np.uint8)
except MemoryError:
    print(np.ones(1 << 24, np.uint8).sum())
"""
    result = run(build.tenure_run(*python(script), flags="--quiet --limit 512M")).check()
    assert int(result.output) == 1 << 24
    assert len(result.notes) == 1


def test_twenty_gib_of_zeros_stay_as_small_as_without_tenure(build):
    script = """
import re
import numpy as np
zeros = np.zeros(20 << 30, np.uint8)
zeros[:: 4 << 30] = 1
assert zeros[4 << 30] == 1 and zeros[-1] == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    plain = run(python(script))
    if "MemoryError" in plain.errors:
        pytest.skip("the kernel does not promise 20 GiB")
    pooled_kib = int(run(build.tenure_run(*python(script))).check().output)
    assert pooled_kib < int(plain.check().output) + 48 * 1024
