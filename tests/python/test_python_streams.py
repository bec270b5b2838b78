"""CUDA tensors beside a consumer's own streams, on the stand-in for the driver."""

import os
import textwrap
from pathlib import Path

import pytest

DRIVER = os.environ.get("TENURE_TEST_CUDA_DRIVER")

pytestmark = pytest.mark.skipif(not DRIVER, reason="this build has no stand-in CUDA driver")

# The stand-in aborts when memory is unmapped under queued work.
PRELUDE = """
import ctypes, sys
from ctypes import byref, c_size_t, c_void_p
import numpy as np, pytest, tenure

SIZE, BLOCKING, NON_BLOCKING = 4 << 20, 0, 1
tenure.stats("cuda")
driver = ctypes.CDLL("libcuda.so.1")

def call(name, *arguments):
    assert getattr(driver, name)(*arguments) == 0, name

def create_stream(flags):
    stream = c_void_p()
    call("cuStreamCreate", byref(stream), flags)
    return stream

def queue_fill(tensor, value, stream, named):
    capsule = tensor.__dlpack__(stream=named)
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype, get_pointer.argtypes = c_void_p, [ctypes.py_object, ctypes.c_char_p]
    data = c_void_p.from_address(get_pointer(capsule, b"dltensor"))
    call("cuMemsetD8Async", data, value, c_size_t(SIZE), stream)

context = c_void_p()
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxPushCurrent_v2", context)
"""


@pytest.fixture
def on_cuda(python):
    def run(source):
        variables = {"LD_LIBRARY_PATH": Path(DRIVER).parent}
        result = python(PRELUDE + textwrap.dedent(source), env=variables)
        if result.status == 77:
            pytest.skip(result.output)
        result.check()

    return run


@pytest.mark.parametrize("named", ["stream.value", "2", "-1"])
def test_memory_is_not_reused_under_the_consumers_stream(on_cuda, named):
    on_cuda(f"""
        stream = create_stream(NON_BLOCKING)
        queue_fill(tenure.empty(SIZE, "uint8", "cuda"), 7, stream, {named})
        zeros = tenure.from_dlpack(np.zeros(SIZE, "uint8")).to("cuda")
        call("cuStreamSynchronize", stream)
        assert not np.asarray(zeros.to("cpu")).any()
        assert tenure.stats("cuda").live_bytes == SIZE
    """)


def test_a_copy_follows_the_consumers_stream_which_may_end_before_the_tensor(on_cuda):
    on_cuda("""
        stream = create_stream(NON_BLOCKING)
        tensor = tenure.empty(SIZE, "uint8", "cuda")
        queue_fill(tensor, 7, stream, stream.value)
        assert (np.asarray(tensor.to("cpu")) == 7).all()
        call("cuStreamDestroy_v2", stream)
        del tensor
        assert tenure.trim(device="cuda") + tenure.stats("cuda").waiting_bytes == SIZE
    """)


@pytest.mark.parametrize(("flags", "named"), [("BLOCKING", "1"), ("NON_BLOCKING", "-1")])
def test_a_tensor_dropped_during_a_capture_stays_until_its_work_is_done(on_cuda, flags, named):
    on_cuda(f"""
        tensor = tenure.empty(SIZE, "uint8", "cuda")
        queue_fill(tensor, 7, None, {named})
        stream = create_stream({flags})
        call("cuStreamBeginCapture_v2", stream, 0)
        del tensor
        if {flags} == BLOCKING:
            assert tenure.trim(device="cuda") == 0
        call("cuStreamEndCapture", stream, byref(c_void_p()))
        assert tenure.stats("cuda").live_bytes == 0
    """)


def test_a_copy_between_cuda_and_opencl_hides_no_order_from_the_driver(on_cuda):
    on_cuda("""
        try:
            tenure.stats("opencl:0")
        except RuntimeError as error:
            print(error)
            sys.exit(77)
        array = np.arange(1 << 20)
        tensor = tenure.from_dlpack(array).to("cuda").to("opencl:0").to("cuda:1").to("cuda:0")
        assert np.array_equal(tensor.to("cpu"), array)
    """)
