"""Dense tensors, and their exchange through DLPack."""

import operator
from collections.abc import Iterable
from typing import Any, NoReturn, SupportsIndex, final

from tenure import _devices, _dtypes, _native
from tenure._devices import Kind

_DLPACK_VERSION = (1, 4)
_LEGACY_DEFAULT_STREAM = 1
_NO_ORDER = -1


@final
class Tensor:
    """Memory with a shape and a data type. `empty` and `from_dlpack` make one.

    It has no arithmetic: pass it to `numpy.from_dlpack` or `torch.from_dlpack`. The memory lives
    until the tensor and everything imported from it are gone.
    """

    __slots__ = ("__weakref__", "_device", "_handle")
    _device: _devices.Device
    _handle: "_native._Tensor"

    def __init__(self) -> None:
        raise TypeError("make a Tensor with tenure.empty or tenure.from_dlpack")

    @classmethod
    def _wrap(cls, handle: "_native._Tensor", device: _devices.Device) -> "Tensor":
        tensor = object.__new__(cls)
        tensor._handle = handle
        tensor._device = device
        return tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return _native.describe(self._handle)[0]

    @property
    def dtype(self) -> str:
        """Its name, such as "float32"."""
        return _dtypes.name_of(_native.describe(self._handle)[1])

    @property
    def nbytes(self) -> int:
        """The size of its elements laid end to end."""
        return _native.describe(self._handle)[2]

    @property
    def device(self) -> str:
        """Such as "cpu" or "cuda:0"."""
        return self._device.name

    def to(self, device: str) -> "Tensor":
        """This tensor if it is on `device`, and otherwise a finished, row-major copy there."""
        target = _devices.named(device)
        return self if target.name == self.device else self._copy(target)

    def _copy(self, device: _devices.Device) -> "Tensor":
        return Tensor._wrap(_native.copy(device.place, self._handle), device)

    def __dlpack_device__(self) -> tuple[Kind, int]:
        return self._device.dlpack_id

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a capsule. It is a copy only if `copy` is true or `dl_device` is another."""
        is_versioned = max_version is not None and _pair("max_version", max_version)[0] >= 1
        target = self._device
        wanted = target.dlpack_id if dl_device is None else _pair("dl_device", dl_device)
        if wanted != target.dlpack_id:
            if copy is not None and not copy:
                raise BufferError(f"a tensor on {self.device} needs a copy to reach {wanted}")
            target, copy = _devices.from_dlpack_id(*wanted), True
            if wanted != target.dlpack_id:
                raise BufferError(
                    f"cannot export to DLPack device {wanted}: Tenure has no pool there"
                )
        is_for_other_stream = _is_other_stream(target, stream)
        source = self._copy(target) if copy else self
        if is_for_other_stream and stream != _NO_ORDER:
            _native.finish(target.place)
        return _native.export_capsule(source._handle, is_versioned, bool(copy), is_for_other_stream)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Lets `numpy.asarray` share the memory, where it would make an array of one object."""
        import numpy

        if self.device != "cpu":
            raise TypeError(f"NumPy cannot use memory on {self.device}: call .to('cpu') first")
        array = numpy.from_dlpack(self)
        if copy is None:
            return numpy.asarray(array, dtype)
        return numpy.array(array, dtype, copy=copy)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tenure.Tensor cannot be pickled or copied: use numpy.from_dlpack first")

    def __repr__(self) -> str:
        return f"tenure.Tensor(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"


def empty(
    shape: SupportsIndex | Iterable[SupportsIndex], dtype: object, device: str = "cpu"
) -> Tensor:
    """A row-major tensor from the device's pool. Its elements are not initialised.

    `dtype` is a name such as "float32", or a NumPy or PyTorch dtype. Raises MemoryError if the
    tensor does not fit the limit or the device.
    """
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    except TypeError:
        raise TypeError(f"shape must be an integer or several, not {shape!r}") from None
    parsed = _dtypes.parse(dtype)
    target = _devices.named(device)
    return Tensor._wrap(_native.empty(target.place, sizes, parsed), target)


def _pair(name: str, value: Any) -> tuple[int, int]:
    try:
        # A device type may be any library's enumeration.
        first, second = (operator.index(getattr(each, "value", each)) for each in value)
    except (TypeError, ValueError):
        # Not a TypeError, which tells a consumer to try again without the keyword.
        raise ValueError(f"{name} must be two integers, not {value!r}") from None
    return first, second


def _is_other_stream(device: _devices.Device, stream: Any) -> bool:
    """Checks a consumer's stream, and says whether it may be another than the device's queue."""
    if device.dlpack_id[0] != Kind.CUDA:
        if stream not in (None, _NO_ORDER):
            raise ValueError(f"stream must be None on {device.name}, not {stream!r}")
        return False
    if stream is not None and not (isinstance(stream, int) and (stream > 0 or stream == _NO_ORDER)):
        raise ValueError(f"stream must be None, -1, 1, 2 or a stream's address, not {stream!r}")
    return stream not in (None, _LEGACY_DEFAULT_STREAM)


def _export(source: Any, to_host: bool, copy: bool | None) -> tuple[object, bool]:
    """Gives a capsule with the data ready on our queue, and whether `source` was told to copy.

    It asks for DLPack 1.x, which can say read-only. The producer moves data to the host itself,
    since it may be on a device that Tenure cannot reach.
    """
    kind = _pair("__dlpack_device__()", source.__dlpack_device__())[0]
    order = {"stream": _LEGACY_DEFAULT_STREAM} if kind in (Kind.CUDA, Kind.CUDA_MANAGED) else {}
    moves = to_host and kind not in (Kind.CPU, Kind.CUDA_HOST)
    wishes: dict[str, Any] = {"dl_device": (Kind.CPU, 0), "copy": copy} if moves else dict(order)
    if copy is False:
        wishes["copy"] = False
    try:
        return source.__dlpack__(max_version=_DLPACK_VERSION, **wishes), moves and bool(copy)
    except TypeError:
        return source.__dlpack__(**order), False


def from_dlpack(x: object, /, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of `x`, and keeps that memory alive.

    `x` has `__dlpack__`, as NumPy's and PyTorch's arrays do, or is a DLPack capsule. The result is
    a copy if `copy` is true or `device` is another than that of `x`; `copy=False` then raises
    BufferError.
    """
    copy = None if copy is None else bool(copy)
    try:
        target = None if device is None else _devices.named(device)
    except RuntimeError as error:
        raise BufferError(f"cannot import to {device}: {error}") from None
    capsule, is_copy = x, False
    if hasattr(x, "__dlpack__"):
        capsule, is_copy = _export(x, target is not None and target.name == "cpu", copy)
    home = _devices.from_dlpack_id(*_native.get_capsule_device(capsule))
    target = target or home
    if copy is False and target.name != home.name:
        raise BufferError(f"a tensor on {home.name} needs a copy to reach {target.name}")
    shared = Tensor._wrap(_native.import_capsule(home.place, capsule), home)
    return shared._copy(target) if copy and not is_copy else shared.to(target.name)
