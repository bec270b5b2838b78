"""Lets no_leaks see PyTorch's tensors, without importing PyTorch."""

import sys

from tenure import _native


class _Lookout:
    """Finds no module, but is asked for PyTorch's own as soon as its library is loaded."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name.startswith("torch."):
            _native.watch_torch()


def watch() -> None:
    """Has tensors entered in the ledger from now on, or from when PyTorch is imported."""
    if not _native.watch_torch() and _Lookout not in sys.meta_path:
        # It stays, since taking it out could make another thread's import skip a finder.
        sys.meta_path.insert(0, _Lookout)


def require_sight() -> None:
    """Raises if PyTorch is loaded and a tensor of its allocator does not show in the ledger."""
    storage_type = getattr(sys.modules.get("torch"), "UntypedStorage", None)
    if not isinstance(storage_type, type):
        return
    serial = _native.open_ledger()
    try:
        _probe = storage_type(64 << 10, device="cpu")
        is_seen = bool(_native.read_ledger(serial))
    finally:
        _native.close_ledger()
    if not is_seen:
        raise RuntimeError(
            "no_leaks cannot see the tensors of this build of PyTorch, so it cannot say that none "
            "leaked. On Linux, run the program under `tenure run`."
        )


def count_gpu_bytes() -> int:
    """What PyTorch has allocated on CUDA devices. Does not start CUDA."""
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return 0
    return sum(cuda.memory_allocated(device) for device in range(cuda.device_count()))
