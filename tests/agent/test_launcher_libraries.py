"""The real Arrow, and the MKL inside PyTorch, keep no memory of their own."""

import platform
import sys

import pytest
from launching import MIB, run

LIVE_BYTES = """
import ctypes, hashlib

class Info(ctypes.Structure):
    _fields_ = [("figures", ctypes.c_size_t * 10)]

def live_bytes():
    read = ctypes.CDLL(None).mallinfo2
    read.restype = Info
    return read().figures[4]
"""

ARROW = """
import io, numpy, pandas, pyarrow

file = io.BytesIO()
pandas.DataFrame(numpy.random.default_rng(0).random((50_000, 4))).astype(str).to_parquet(file)
print(hashlib.sha256(pandas.read_parquet(file).to_csv().encode()).hexdigest())
before = live_bytes()
buffer = pyarrow.allocate_buffer(64 << 20)
print(pyarrow.default_memory_pool().backend_name, live_bytes() - before)
"""

MKL = """
import pathlib, torch

torch.manual_seed(0)
x = torch.rand(700, 700)
results = x @ x, torch.linalg.solve(x, x.T), torch.fft.fft2(x)
print(hashlib.sha256(b"".join(each.numpy().tobytes() for each in results)).hexdigest())
library = ctypes.CDLL(pathlib.Path(torch.__file__).parent / "lib/libtorch_cpu.so")
before = live_bytes()
library.mkl_serv_free_buffers()
print(before - live_bytes())
"""


def run_script(build, script, env):
    command = build.tenure_run(sys.executable, "-I", "-c", LIVE_BYTES + script)
    return run(command, env).check().output.split()


def test_arrows_buffers_come_from_the_heap_unless_a_pool_is_chosen(build):
    digest, pool, live_bytes = run_script(build, ARROW, {})
    assert pool == "system"
    assert int(live_bytes) > 48 * MIB
    chosen = run_script(build, ARROW, {"ARROW_DEFAULT_MEMORY_POOL": "mimalloc"})
    assert chosen[:2] == [digest, "mimalloc"]
    assert int(chosen[2]) < 16 * MIB


@pytest.mark.skipif(platform.machine() != "x86_64", reason="PyTorch has MKL only on x86-64")
def test_mkl_keeps_no_buffers_unless_it_is_told_to(build):
    digest, kept_bytes = run_script(build, MKL, {})
    assert int(kept_bytes) < MIB // 4  # Its own tables.
    chosen = run_script(build, MKL, {"MKL_DISABLE_FAST_MM": ""})
    assert chosen[0] == digest
    assert int(chosen[1]) > MIB
