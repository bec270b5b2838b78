"""Sight into the libraries that serve memory from pools of their own. None is imported here."""

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

from tenure import _native
from tenure._leaks.groups import Group

_watched_sessions: set[type] = set()


class _Lookout:
    """Finds no module, but is asked for a library's own as soon as its native part is loaded."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name.startswith("torch."):
            _native.watch_torch()
        elif name.startswith("onnxruntime."):
            _watch_onnx()


def watch() -> None:
    """Has tensors entered in the ledger from now on, or from when their library is imported."""
    _native.watch_torch()
    _watch_onnx()
    if _Lookout not in sys.meta_path:
        # It stays, since taking it out could make another thread's import skip a finder.
        sys.meta_path.insert(0, _Lookout)


def _enter_output(output: Any) -> None:
    if isinstance(output, list):
        for each in output:
            _enter_output(each)
        return
    if hasattr(output, "__array_interface__") and not output.flags.owndata:
        address, size_bytes = output.__array_interface__["data"][0], output.nbytes
    elif hasattr(output, "tensor_size_in_bytes") and output.is_tensor():
        address, size_bytes = output.data_ptr(), output.tensor_size_in_bytes()
    else:
        return
    _native.enter_output(address, size_bytes)
    weakref.finalize(output, _native.remove_output, address).atexit = False


def _entering_outputs(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def run_and_enter(*arguments: Any, **keywords: Any) -> Any:
        outputs = run(*arguments, **keywords)
        if _native.is_ledger_open():
            _enter_output(outputs)
        return outputs

    return run_and_enter


def _watch_onnx() -> None:
    """An arena hides which of its bytes are in use, so the outputs are followed in its place."""
    module = sys.modules.get("onnxruntime.capi.onnxruntime_inference_collection")
    session = getattr(module, "Session", None)
    if session is not None and session not in _watched_sessions:
        _watched_sessions.add(session)
        session.run = _entering_outputs(session.run)
        session.run_with_ort_values = _entering_outputs(session.run_with_ort_values)
        binding = module.IOBinding  # type: ignore[union-attr]
        binding.get_outputs = _entering_outputs(binding.get_outputs)


def is_onnx_arena(group: Group) -> bool:
    """Whether a session took it as it ran, to keep for its next run."""
    return (
        group.kind == "block"
        and not group.is_small
        and not _native.is_interposed()
        and any(frame.file == __file__ for frame in group.stack)
    )


def sees_torch() -> bool:
    """Whether a tensor of PyTorch's allocator shows in the ledger, if PyTorch is loaded."""
    storage_type = getattr(sys.modules.get("torch"), "UntypedStorage", None)
    if not isinstance(storage_type, type):
        return True
    serial = _native.open_ledger()
    try:
        _probe = storage_type(64 << 10, device="cpu")
        return any(not is_small for *_, is_small, _ in _native.read_ledger(serial, {}))
    finally:
        _native.close_ledger()


def _get_arrow_pool() -> Any:
    """None if Arrow is not loaded, or uses malloc."""
    get_pool = getattr(sys.modules.get("pyarrow"), "default_memory_pool", None)
    pool = get_pool and get_pool()
    return None if pool is None or pool.backend_name == "system" else pool


def count_pooled_bytes() -> dict[str, int]:
    """What libraries say that they have handed out of their pools. Does not start CUDA."""
    counts = {}
    cuda = sys.modules.get("torch.cuda")
    if cuda is not None and cuda.is_initialized():
        devices = range(cuda.device_count())
        counts["PyTorch's CUDA memory"] = sum(map(cuda.memory_allocated, devices))
    if (pool := _get_arrow_pool()) is not None:
        counts["Arrow's memory pool (`tenure run` gives the lines)"] = pool.bytes_allocated()
    return counts


def trim() -> None:
    """Has them give back what they only cache."""
    _native.trim_torch()
    if (pool := _get_arrow_pool()) is not None:
        pool.release_unused()
