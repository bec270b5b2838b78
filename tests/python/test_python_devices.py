"""Tensors on OpenCL and Vulkan, on the stand-ins for CUDA and Metal, and behind `tenure serve`."""

import os
from pathlib import Path

import pytest
from serving import Server

PROGRAM = """
import os
import numpy as np, pytest, scipy.sparse, tenure

name, kind = os.environ["DEVICE"], int(os.environ["KIND"])
array = np.arange(1 << 16, dtype="float32").reshape(256, 256)[:, ::2]
tensor = tenure.from_dlpack(array).to(name)
assert (tensor.device, tensor.__dlpack_device__()) == (name + ":0", (kind, 0))
assert tenure.stats(name + ":0").live_bytes == array.nbytes
assert np.array_equal(np.from_dlpack(tensor, device="cpu"), array)
with pytest.raises(TypeError, match="to..cpu"):
    np.asarray(tensor)
assert np.array_equal(tenure.from_dlpack(tensor, device="cpu"), array)
assert tenure.from_dlpack(array, device=name).device == tensor.device
for source, device in ((tensor, "cpu"), (array, name)):
    with pytest.raises(BufferError, match="needs a copy"):
        tenure.from_dlpack(source, device=device, copy=False)
del source
for stream in (0, -2, "1", 1.5) if name == "cuda" else (1, 2):
    with pytest.raises(ValueError, match="stream must be"):
        tensor.__dlpack__(stream=stream)
for dl_device in ((3, 0), (13, 0), (kind, 99)):
    with pytest.raises(BufferError, match="DLPack device"):
        tensor.__dlpack__(dl_device=dl_device)

imported = tenure.from_dlpack(tensor)
del tensor
assert tenure.stats(name).live_bytes == array.nbytes
assert np.array_equal(imported.to("cpu"), array)
del imported

matrix = scipy.sparse.csr_array(np.eye(5))
assert (tenure.from_scipy(matrix, name).to_scipy() != matrix).nnz == 0

tenure.set_limit("4M", name)
for _ in range(20):
    tenure.empty(3 << 20, "uint8", name)
with pytest.raises(MemoryError, match="limit 4"):
    tenure.empty(5 << 20, "uint8", name)

with tenure.no_leaks():
    tenure.from_dlpack(array).to(name).to("cpu")
with pytest.raises(tenure.LeakError, match="kept = "), tenure.no_leaks():
    kept = tenure.empty(8, "uint8", name).__dlpack__()
del kept
assert tenure.stats(name).live_bytes == 0
"""


@pytest.mark.parametrize(
    ("device", "kind"), [("opencl", 4), ("cuda", 2), ("vulkan", 7), ("metal", 8)]
)
def test_a_device_holds_limits_and_exchanges_tensors(python, device, kind):
    variables = {"DEVICE": device, "KIND": str(kind)}
    if driver := os.environ.get(f"TENURE_TEST_{device.upper()}_DRIVER"):
        variables["LD_LIBRARY_PATH"] = Path(driver).parent
    python(PROGRAM, env=variables).check()


def test_a_remote_device_takes_copies_but_has_no_export(python, build_dir, tmp_path):
    program = """
        import os, numpy as np, pytest, tenure
        tensor = tenure.from_dlpack(np.arange(1000)).to(os.environ["DEVICE"])
        assert tenure.stats(tensor.device).live_bytes == 8000
        assert np.from_dlpack(tensor.to("cpu")).tolist() == list(range(1000))
        with pytest.raises(BufferError):
            tensor.__dlpack__()
    """
    server = Server(build_dir / "bin/tenure", tmp_path / "server.log")
    try:
        python(program, env={"DEVICE": server.name}).check()
    finally:
        server.stop()
