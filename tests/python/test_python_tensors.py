"""Tensors, and their exchange with NumPy."""

import copy
import enum
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


def test_a_tensor_describes_itself_and_is_counted(live):
    tensor = tenure.empty((3, np.int64(5)), "float32")
    assert (tensor.shape, tensor.dtype, tensor.nbytes) == ((3, 5), "float32", 60)
    assert (tensor.device, tensor.__dlpack_device__()) == ("cpu", (1, 0))
    assert isinstance(tensor.__dlpack_device__()[0], enum.Enum)
    assert repr(tensor) == "tenure.Tensor(shape=(3, 5), dtype='float32', device='cpu')"
    assert tensor.to("host") is tensor
    assert live() == 60


@pytest.mark.parametrize("shape", [(), 0, 7, (2, 0, 3), [2, 3], (1,) * 64])
def test_numpy_sees_the_shape_that_it_would_make(shape, live):
    assert np.from_dlpack(tenure.empty(shape, "int16")).shape == np.empty(shape).shape


@pytest.mark.parametrize(
    "dtype",
    ["uint8", "bool", np.float16, np.bool_, np.longlong, np.dtype("c8"), int, float, complex, bool],
)
def test_dtypes_mean_what_they_do_in_numpy(dtype):
    tensor = tenure.empty(2, dtype)
    assert np.from_dlpack(tensor).dtype == np.dtype(dtype) == tensor.dtype


@pytest.mark.parametrize(
    ("dtype", "nbytes"),
    [("bfloat16", 16), ("int4", 4), ("float8_e4m3fn", 8), ("float4_e2m1fn_x2", 8)],
)
def test_dtypes_that_numpy_lacks_keep_their_names(dtype, nbytes):
    tensor = tenure.from_dlpack(tenure.empty(8, dtype))
    assert (tensor.dtype, tensor.nbytes) == (dtype, nbytes)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (((2, -1), "int8"), ValueError, "-1"),
        (((2**70,), "int8"), ValueError, "dimension 0 does not fit"),
        (((2**40, 2**40), "int8"), ValueError, None),
        (((2**50,), "int8"), MemoryError, "cannot allocate"),
        (((1,) * 65, "int8"), ValueError, "at most 64"),
        (((1.5,), "int8"), TypeError, "shape"),
        ((None, "int8"), TypeError, "shape"),
        ((1, "float"), ValueError, "unknown dtype 'float'"),
        ((1, "float7"), ValueError, "7"),
        ((1, "int999"), ValueError, "unknown dtype"),
        ((1, np.dtype(">f4")), ValueError, "unknown dtype"),
        ((1, object), ValueError, "unknown dtype"),
        ((1, "int8", "tpu"), ValueError, "unknown backend 'tpu'"),
        ((1, "int8", 0), TypeError, "device"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message, live):
    with pytest.raises(error, match=message):
        tenure.empty(*arguments)


@pytest.mark.parametrize("consume", [np.from_dlpack, np.asarray])
def test_an_export_shares_the_memory_and_outlives_its_tensor(consume, live):
    tensor = tenure.empty(1000, "int32")
    first, second = consume(tensor), consume(tensor)
    del tensor
    first[:] = 7
    assert second.sum() == 7000
    del first
    assert live() == 4000
    del second
    assert live() == 0


@pytest.mark.parametrize("wrap", [lambda x: x, Legacy, lambda x: x.__dlpack__()])
def test_an_import_shares_the_memory_and_keeps_its_source(wrap, live):
    array = np.arange(24.0).reshape(4, 6).copy()
    source = weakref.ref(array)
    tensor = tenure.from_dlpack(wrap(array[::-1, 1::2]))
    assert np.shares_memory(np.from_dlpack(tensor), array)
    assert np.array_equal(np.from_dlpack(tensor), array[::-1, 1::2])
    del array
    assert source() is not None
    assert live() == 0
    del tensor
    assert source() is None


def test_read_only_stays_read_only():
    array = np.arange(4)
    array.flags.writeable = False
    tensor = tenure.from_dlpack(array)
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()


def test_a_copy_is_made_only_on_request(live):
    array = np.arange(12).reshape(3, 4).T
    tensor = tenure.from_dlpack(array)
    for copied in (np.from_dlpack(tensor, copy=True), np.array(tensor)):
        assert np.array_equal(copied, array)
        assert not np.shares_memory(copied, array)
    assert np.shares_memory(np.from_dlpack(tensor, device="cpu", copy=False), array)


@pytest.mark.parametrize("wrap", [lambda x: x, Legacy, lambda x: x.__dlpack__()])
@pytest.mark.parametrize("asked", [None, False, True])
def test_an_import_copies_only_on_request(wrap, asked, live):
    array = np.arange(12)
    tensor = tenure.from_dlpack(wrap(array), device="cpu", copy=asked)
    assert np.array_equal(tensor, array)
    assert np.shares_memory(np.asarray(tensor), array) == (not asked)


def test_a_producer_on_an_unknown_device_is_asked_for_a_host_copy():
    class Elsewhere:
        def __dlpack_device__(self):
            return enum.Enum("Kind", {"ROCM": 10}).ROCM, 0

        def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
            assert (stream, dl_device) == (None, (1, 0))
            return np.arange(3).__dlpack__(max_version=max_version)

    assert np.asarray(tenure.from_dlpack(Elsewhere(), device="cpu")).tolist() == [0, 1, 2]


@pytest.mark.parametrize("dl_device", [(3, 0), (1, 1), (2, 99), (2, -1), (4, 99), (13, 99)])
def test_an_export_is_on_the_device_asked_for_or_is_refused(dl_device, live):
    with pytest.raises(BufferError, match="DLPack device"):
        tenure.empty(4, "int8").__dlpack__(dl_device=dl_device)


def test_exports_that_cannot_be_made_are_refused(live):
    tensor = tenure.empty(4, "int8")
    with pytest.raises(BufferError, match="needs a copy"):
        tensor.__dlpack__(dl_device=(2, 0), copy=False)
    with pytest.raises(BufferError, match="device type 10"):
        tensor.__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError, match="stream"):
        tensor.__dlpack__(stream=5)
    for keyword in ("dl_device", "max_version"):
        with pytest.raises(ValueError, match=f"{keyword} must be two integers"):
            tensor.__dlpack__(**{keyword: 1})
    with pytest.raises(BufferError, match="cannot import to cuda:99"):
        tenure.from_dlpack(tensor, device="cuda:99")
    with pytest.raises(TypeError, match="cannot be pickled"):
        copy.deepcopy(tensor)
    with pytest.raises(AttributeError, match="list"):
        tenure.from_dlpack([1, 2])


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_capsules_that_are_never_imported_give_their_memory_back(version, live):
    capsules = [tenure.empty(64, "uint8").__dlpack__(max_version=version) for _ in range(10_000)]
    assert live() == 640_000
    capsules.clear()
    assert live() == 0


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_imported_twice_raises_and_is_released_once(version):
    array = np.arange(4)
    references = sys.getrefcount(array)
    capsule = array.__dlpack__(max_version=version)
    tensor = tenure.from_dlpack(capsule)
    with pytest.raises(ValueError, match="imported already"):
        tenure.from_dlpack(capsule)
    del capsule
    assert sys.getrefcount(array) == references + 1
    del tensor
    assert sys.getrefcount(array) == references


def test_threads_make_and_drop_each_others_tensors(live):
    def make(value):
        array = np.from_dlpack(tenure.empty(1 + value * 97, "int32"))
        array[:] = value
        return array

    with ThreadPoolExecutor(4) as threads:
        assert all((a == value).all() for value, a in enumerate(threads.map(make, range(400))))
