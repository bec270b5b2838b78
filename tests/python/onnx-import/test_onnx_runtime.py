"""The OrtAllocator under the real ONNX Runtime, whose wheel has the C library but no header."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import SQUEEZENET

# Positions in OrtApi.
ENTRIES = {
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "CreateSession": 7,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateTensorAsOrtValue": 48,
    "GetTensorMutableData": 51,
    "ReleaseEnv": 92,
    "ReleaseStatus": 93,
    "ReleaseSession": 95,
    "ReleaseValue": 96,
    "ReleaseSessionOptions": 100,
}
FLOAT = 1
LOG_FATAL = 4
IMAGE = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)


class Stats(ctypes.Structure):
    _fields_ = tuple((name, c_uint64) for name in ("struct_size", "held_bytes", "live_bytes"))


class Runtime:
    """An environment whose sessions allocate from a pool."""

    def __init__(self, build_dir):
        library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
        get_base = ctypes.CDLL(str(library)).OrtGetApiBase
        get_base.restype = POINTER(ctypes.CFUNCTYPE(POINTER(c_void_p), ctypes.c_uint32))
        self.api = get_base()[0](9)
        self.tenure = ctypes.CDLL(str(build_dir / "lib/libtenure.so"))
        self.tenure.tn_status_message.restype = c_char_p
        host, self.pool, self.allocator = c_void_p(), c_void_p(), c_void_p()
        assert self.tenure.tn_device_open(b"host", byref(host)) == 0
        assert self.tenure.tn_pool_create(host, None, byref(self.pool)) == 0
        self.tenure.tn_device_release(host)
        self.env = self.make("CreateEnv", LOG_FATAL, b"test")
        self.options = self.make("CreateSessionOptions")
        self.call("SetIntraOpNumThreads", self.options, 2)
        arguments = (self.api, self.env, self.options, self.pool, byref(self.allocator))
        assert self.tenure.tn_ort_allocator_create(*arguments) == 0

    def entry(self, name, result=None):
        return ctypes.CFUNCTYPE(result)(self.api[ENTRIES[name]])

    def call(self, name, *arguments):
        if status := c_void_p(self.entry(name, c_void_p)(*arguments)):
            message = self.entry("GetErrorMessage", c_char_p)(status).decode()
            self.entry("ReleaseStatus")(status)
            raise RuntimeError(message)

    def make(self, name, *arguments):
        result = c_void_p()
        self.call(name, *arguments, byref(result))
        return result

    def array_of(self, value, shape):
        data = ctypes.cast(self.make("GetTensorMutableData", value), POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(data, shape)

    def classify(self, session):
        shape = (c_int64 * 4)(*IMAGE.shape)
        image = self.make("CreateTensorAsOrtValue", self.allocator, shape, c_size_t(4), FLOAT)
        try:
            self.array_of(image, IMAGE.shape)[:] = IMAGE
            inputs = (byref(c_char_p(b"data_0")), byref(image), c_size_t(1))
            outputs = (byref(c_char_p(b"softmaxout_1")), c_size_t(1))
            scores = self.make("Run", session, None, *inputs, *outputs)
        finally:
            self.entry("ReleaseValue")(image)
        result = self.array_of(scores, (1, 1000, 1, 1)).copy()
        self.entry("ReleaseValue")(scores)
        return result

    def stats(self):
        stats = Stats(ctypes.sizeof(Stats))
        assert self.tenure.tn_pool_get_stats(self.pool, byref(stats)) == 0
        return stats

    def set_limit(self, limit_bytes):
        assert self.tenure.tn_pool_set_limit(self.pool, c_uint64(limit_bytes)) == 0


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """SqueezeNet, with random weights in place of the packaged constants."""
    model = onnx.load(SQUEEZENET)
    model.ir_version = 4
    shapes = {entry.name: onnx.numpy_helper.to_array(entry) for entry in model.graph.initializer}
    random = np.random.default_rng(1)
    for node in [node for node in model.graph.node if node.op_type == "ConstantOfShape"]:
        weights = random.normal(0, 0.05, shapes[node.input[0]]).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, node.output[0]))
        model.graph.node.remove(node)
    path = tmp_path_factory.mktemp("model") / "squeezenet.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture(scope="module")
def expected(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    options.log_severity_level = LOG_FATAL
    (scores,) = onnxruntime.InferenceSession(model, options).run(None, {"data_0": IMAGE})
    assert scores.std() > 0
    return scores


@pytest.fixture
def runtime(build_dir):
    runtime = Runtime(build_dir)
    yield runtime
    runtime.entry("ReleaseSessionOptions")(runtime.options)
    runtime.entry("ReleaseEnv")(runtime.env)
    runtime.tenure.tn_ort_allocator_destroy(runtime.allocator)
    assert runtime.stats().live_bytes == 0
    runtime.tenure.tn_pool_release(runtime.pool)


@pytest.fixture
def session(runtime, model):
    session = runtime.make("CreateSession", runtime.env, bytes(model), runtime.options)
    yield session
    runtime.entry("ReleaseSession")(session)


def test_a_model_gives_the_same_answer_from_the_pool(runtime, session, expected):
    before = runtime.stats()
    for _ in range(3):
        np.testing.assert_array_equal(runtime.classify(session), expected)
    after = runtime.stats()
    assert after.live_bytes == before.live_bytes
    assert after.held_bytes - after.live_bytes > 3_000_000  # The first convolution's output.


def test_a_refusal_is_a_status_and_the_session_goes_on(runtime, session, expected):
    runtime.set_limit(runtime.stats().live_bytes + 2 * IMAGE.nbytes)
    with pytest.raises(RuntimeError, match="bad_alloc"):
        runtime.classify(session)
    assert b"limit" in runtime.tenure.tn_status_message()
    runtime.set_limit(0)
    np.testing.assert_array_equal(runtime.classify(session), expected)
