"""DLPack exchange with NumPy, through the shared library."""

import ctypes
import weakref
from ctypes import byref, c_char_p, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

import numpy as np
import pytest

VERSIONED = (b"dltensor_versioned", b"used_dltensor_versioned", "")
LEGACY = (b"dltensor", b"used_dltensor", "_legacy")
both_structs = pytest.mark.parametrize("kind", [VERSIONED, LEGACY], ids=["versioned", "legacy"])

CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DTYPES = ["?", "i1", "u1", "i2", "u4", "i8", "f2", "f4", "f8", "c8", "c16"]

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)


class DataType(ctypes.Structure):
    _fields_ = (("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16))


class PoolStats(ctypes.Structure):
    _fields_ = (("struct_size", c_uint64), ("held_bytes", c_uint64), ("live_bytes", c_uint64))


class Producer:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


class Tenure:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.library.tn_status_message.restype = c_char_p
        self.device = self.make("device_open", b"host")
        self.pool = self.make("pool_create", self.device, None)

    def call(self, name, *arguments):
        if getattr(self.library, f"tn_{name}")(*arguments) != 0:
            raise RuntimeError(self.library.tn_status_message().decode())

    def make(self, name, *arguments):
        result = c_void_p()
        self.call(name, *arguments, byref(result))
        return result

    def create(self, dtype, shape):
        dtype = np.dtype(dtype)
        data_type = DataType(CODES[dtype.kind], 8 * dtype.itemsize, 1)
        sizes = (c_int64 * len(shape))(*shape)
        return self.make("tensor_create", self.pool, data_type, c_uint32(len(shape)), sizes, None)

    def live_bytes(self):
        stats = PoolStats(ctypes.sizeof(PoolStats))
        self.call("pool_get_stats", self.pool, byref(stats))
        return stats.live_bytes

    def to_numpy(self, tensor, kind):
        """Takes over the reference to `tensor`."""
        name, _, suffix = kind
        managed = self.make(f"dlpack_export{suffix}", tensor, None)
        self.library.tn_tensor_release(tensor)
        return np.from_dlpack(Producer(new_capsule(managed, name, None)))

    def from_numpy(self, array, kind):
        name, used_name, suffix = kind
        capsule = array.__dlpack__(max_version=None if suffix else (1, 3))
        managed = c_void_p(open_capsule(capsule, name))
        rename_capsule(capsule, used_name)
        return self.make(f"dlpack_import{suffix}", self.device, managed)


@pytest.fixture
def tn(build_dir):
    tenure = Tenure(build_dir / "lib" / "libtenure.so")
    yield tenure
    tenure.library.tn_pool_release(tenure.pool)
    tenure.library.tn_device_release(tenure.device)


@both_structs
@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_reads_our_random_values_and_frees_them(tn, kind, dtype):
    tensor = tn.create(dtype, (40, 50))
    tn.call("tensor_fill_random", None, tensor, c_uint64(3), None)
    array = tn.to_numpy(tensor, kind)
    assert (array.dtype, array.shape) == (np.dtype(dtype), (40, 50))
    parts = np.stack([array.real, array.imag]) if array.dtype.kind == "c" else array.copy()
    assert set(np.floor(parts.astype("f8")).flat) == ({0, 1} if dtype == "?" else set(range(1, 10)))
    assert tn.live_bytes() == array.nbytes
    del array
    assert tn.live_bytes() == 0


@both_structs
@pytest.mark.parametrize(
    "index",
    [np.s_[...], np.s_[::-1, 1:, ::2], np.s_[1, :, 2], np.s_[:, :0], np.s_[1, 2, 3, ...]],
    ids=["whole", "reversed", "column", "empty", "scalar"],
)
def test_we_read_any_numpy_view_and_hand_it_back(tn, kind, index):
    view = np.arange(240, dtype="f4").reshape(4, 6, 10).transpose(1, 0, 2)[index]
    tensor = tn.from_numpy(view, kind)
    packed = np.empty(view.shape, "f4")
    tn.call("tensor_read", None, c_void_p(packed.ctypes.data), tensor, c_uint64(packed.nbytes))
    returned = tn.to_numpy(tensor, kind)
    np.testing.assert_array_equal(packed, view, strict=True)
    np.testing.assert_array_equal(returned, view, strict=True)
    assert view.size == 0 or returned.ctypes.data == view.ctypes.data


@both_structs
def test_an_import_keeps_the_array_alive_and_writes_to_it(tn, kind):
    array = np.zeros(100, "i4")
    alive = weakref.ref(array)
    tensor = tn.from_numpy(array[::2], kind)
    del array
    tn.call("tensor_fill_random", None, tensor, c_uint64(1), None)
    assert alive()[::2].all()
    assert not alive()[1::2].any()
    tn.library.tn_tensor_release(tensor)
    assert alive() is None


def test_read_only_holds_in_both_directions(tn):
    tensor = tn.from_numpy(np.frombuffer(b"abcd", "u1"), VERSIONED)
    with pytest.raises(RuntimeError, match="read-only"):
        tn.call("tensor_fill_random", None, tensor, c_uint64(1), None)
    returned = tn.to_numpy(tensor, VERSIONED)
    assert not returned.flags.writeable
    assert returned.tobytes() == b"abcd"
