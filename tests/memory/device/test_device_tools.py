"""Vulkan and Metal from the command and from Python, on stand-ins and with parts missing."""

import re
import sys

import pytest
from checkout import ROOT
from launching import run
from serving import Server

TRACE = ROOT / "bench/traces/numpy-features.csv"
each_backend = pytest.mark.parametrize("backend", ["vulkan", "metal"])


@pytest.mark.parametrize("line", ["vulkan:0 +llvmpipe", "metal:1 +Stand-in discrete"])
def test_devices_lists_it_with_its_limits(tenure, line):
    listing = run([tenure, "devices"]).check().output
    assert re.search(rf"^{line}.*\n  memory +\d.*\n(  .*\n)*  largest work group", listing, re.M)


@each_backend
def test_replay_runs_on_it_here_and_behind_a_server(tenure, tmp_path, backend):
    server = Server(tenure, tmp_path / "server.log")
    try:
        for device in (f"{backend}:0", f"{server.name}/{backend}:0"):
            assert device in run([tenure, "replay", "--device", device, TRACE]).check().output
    finally:
        server.stop()


@each_backend
def test_checked_mode_names_a_leaked_tensor_and_no_other(build_dir, backend):
    program = f"""
import ctypes, numpy as np, tenure
array = np.arange(1000)
assert np.array_equal(tenure.from_dlpack(array).to("{backend}").to("cpu"), array)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(tenure.empty(12345, "uint8", "{backend}")))
"""
    variables = {"TENURE_CHECK": "1", "PYTHONPATH": str(build_dir / "python")}
    result = run([sys.executable, "-c", program], variables).check()
    (finding,) = re.findall("^tenure: (\\S.*)", result.errors, re.M)
    assert re.fullmatch(r"left open in process \d+: 1 tensor, 12 KiB", finding)


@pytest.mark.parametrize(
    ("backend", "variable", "reason"),
    [
        ("vulkan", "LD_LIBRARY_PATH", "no Vulkan loader: "),
        ("vulkan", "VK_ICD_FILENAMES", "Vulkan loader found no driver"),
        ("metal", "LD_LIBRARY_PATH", "no Metal framework: "),
    ],
)
def test_a_missing_part_is_an_error_that_names_it(tenure, tmp_path, backend, variable, reason):
    (tmp_path / "libvulkan.so.1").touch()
    variables = {"LD_LIBRARY_PATH": "", variable: str(tmp_path)}
    listing = run([tenure, "devices"], variables).check().output
    assert re.search(f"^{backend} +unavailable: .*{reason}", listing, re.M)
    assert reason in run([tenure, "replay", "--device", backend, TRACE], variables).errors
