"""Vulkan from the command and from Python, on the spy's lavapipe and with parts of it missing."""

import re
import sys

import pytest
from checkout import ROOT
from launching import run
from serving import Server

TRACE = ROOT / "bench/traces/numpy-features.csv"


def test_devices_lists_it_with_its_limits(tenure):
    listing = run([tenure, "devices"]).check().output
    assert re.search(
        r"^vulkan:0 +llvmpipe.*\n  memory +\d.*\n(  .*\n)*  largest work group", listing, re.M
    )


def test_replay_runs_on_it_here_and_behind_a_server(tenure, tmp_path):
    server = Server(tenure, tmp_path / "server.log")
    try:
        for device in ("vulkan:0", server.name + "/vulkan:0"):
            assert device in run([tenure, "replay", "--device", device, TRACE]).check().output
    finally:
        server.stop()


def test_checked_mode_names_a_leaked_tensor_and_no_other(build_dir):
    program = """
import ctypes, numpy as np, tenure
array = np.arange(1000)
assert np.array_equal(tenure.from_dlpack(array).to("vulkan").to("cpu"), array)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(tenure.empty(12345, "uint8", "vulkan")))
"""
    variables = {"TENURE_CHECK": "1", "PYTHONPATH": str(build_dir / "python")}
    result = run([sys.executable, "-c", program], variables).check()
    (finding,) = re.findall("^tenure: (\\S.*)", result.errors, re.M)
    assert re.fullmatch(r"left open in process \d+: 1 tensor, 12 KiB", finding)


@pytest.mark.parametrize(
    ("variable", "reason"),
    [
        ("LD_LIBRARY_PATH", "no Vulkan loader: "),
        ("VK_ICD_FILENAMES", "Vulkan loader found no driver"),
    ],
)
def test_a_missing_part_is_an_error_that_names_it(tenure, tmp_path, variable, reason):
    (tmp_path / "libvulkan.so.1").touch()
    variables = {"LD_LIBRARY_PATH": "", variable: str(tmp_path)}
    listing = run([tenure, "devices"], variables).check().output
    assert re.search(f"^vulkan +unavailable: .*{reason}", listing, re.M)
    assert reason in run([tenure, "replay", "--device", "vulkan", TRACE], variables).errors
