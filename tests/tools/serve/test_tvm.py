"""Interoperation, both ways, with apache-tvm from PyPI."""

import os

import numpy as np
import pytest
from serving import run_on_device

# Otherwise importing TVM beside PyTorch compiles an extension.
os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"

import tvm
from tvm import rpc

LOOPBACK = "127.0.0.1"
MIB = 1 << 20


@pytest.fixture
def session(start_server):
    server = start_server("--key", "board", "--limit", "64M")
    yield rpc.connect(LOOPBACK, server.port, key="board", session_timeout=600)
    assert server.log() == ""


@pytest.fixture(params=["cpu", "opencl"])
def device(request, session):
    chosen = session.device(request.param)
    assert chosen.exist, "the server has no such device"
    return chosen


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "bool"])
def test_tensors_make_the_round_trip(device, dtype):
    for shape in [(), (0, 3), (7,), (3, 5, 2), (1025, 1031)]:
        data = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
        first = tvm.runtime.tensor(data, device)
        second = tvm.runtime.empty(shape, dtype, device)
        assert not second.numpy().any()
        first.copyto(second)
        device.sync()
        np.testing.assert_array_equal(second.numpy(), data)


def test_random_fill_fills_and_clear_spares_live_tensors(session, device):
    tensor = tvm.runtime.empty((512, 512), "float32", device)
    assert session.get_function("tvm.contrib.random.random_fill")(tensor) is None
    values = tensor.numpy()
    assert 1 <= values.min() < 1.1
    assert 9.9 < values.max() < 10
    assert session.get_function("vm.builtin.memory_manager.clear")() is None
    np.testing.assert_array_equal(tensor.numpy(), values)


def test_clear_returns_what_freed_tensors_left(session, device):
    clear_all = session.get_function("tenure.clear_all")
    tvm.runtime.empty((8 * MIB,), "uint8", device)
    assert device.available_global_memory == 64 * MIB
    session.get_function("vm.builtin.memory_manager.clear")()
    assert clear_all() == 0


def test_the_gemm_can_be_called(session, device):
    a, b = (np.random.default_rng(1).integers(0, 256, s, "uint8") for s in [(5, 33), (33, 7)])
    out = tvm.runtime.empty((5, 7), "int32", device)
    operands = tvm.runtime.tensor(a, device), tvm.runtime.tensor(b, device)
    session.get_function("tenure.gemm")(*operands, out, 3, 200)
    np.testing.assert_array_equal(out.numpy(), (a.astype(int) - 3) @ (b.astype(int) - 200))


def test_attributes_and_streams(session, device):
    assert not session.metal().exist
    assert device.total_global_memory == 64 * MIB
    assert device.device_name
    stream = device.create_raw_stream()
    device.set_raw_stream(stream)
    device.sync(stream)
    device.free_raw_stream(stream)
    if device.dlpack_device_type() % 128 == 4:
        assert device.max_threads_per_block >= 1
        assert len(device.max_thread_dimensions) == 3


def test_errors_leave_the_session_usable(session, device):
    with pytest.raises(Exception, match="limit 64"):
        tvm.runtime.empty((65 * MIB,), "uint8", device)
    fill = session.get_function("tenure.fill_random")
    for argument in ("short", "a string too long to be small", b"bytes", 1.5, True, None, device):
        with pytest.raises(Exception, match="must be a tensor"):
            fill(argument)
    with pytest.raises(AttributeError):
        session.upload(bytearray(b"code"), "library.so")
    assert tvm.runtime.tensor(np.arange(3), device).numpy().tolist() == [0, 1, 2]


def test_a_wrong_key_is_refused(start_server):
    with pytest.raises(Exception, match="cannot find server that matches key"):
        rpc.connect(LOOPBACK, start_server("--key", "board").port, key="phone")


@pytest.fixture(scope="module")
def stock_server():
    server = rpc.Server(host=LOOPBACK, port=29000, port_end=30000, key="board", silent=True)
    yield f"remote:{LOOPBACK}:{server.port}"
    server.terminate()


# The other programs open the device twice at once, and TVM's server takes one client at a time.
@pytest.mark.parametrize(
    "program",
    [
        "memory/device/remote/remote_stock_server",
        *(
            f"memory/conformance/conformance_{t}"
            for t in ("pools", "pressure", "reuse", "failures", "model")
        ),
    ],
)
def test_our_client_on_the_stock_server(build_dir, stock_server, program):
    run_on_device(build_dir, program, stock_server, TENURE_RPC_KEY="board")
