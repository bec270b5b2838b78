"""Tenure, the memory layer for tensor programs: tensors, pools, plans and leak checks."""

from tenure import _native
from tenure._leaks import LeakError, no_leaks
from tenure._native import mark
from tenure._notebook import load_ipython_extension
from tenure._numpy import use_for_numpy
from tenure._plan import Buffer, Plan, plan
from tenure._pools import Stats, clear, pressure, set_limit, share, stats, trim
from tenure._sparse import CsrTensor, from_scipy
from tenure._tensor import Tensor, empty, from_dlpack

__version__: str = _native.version()

__all__ = [
    "Buffer",
    "CsrTensor",
    "LeakError",
    "Plan",
    "Stats",
    "Tensor",
    "clear",
    "empty",
    "from_dlpack",
    "from_scipy",
    "load_ipython_extension",
    "mark",
    "no_leaks",
    "plan",
    "pressure",
    "set_limit",
    "share",
    "stats",
    "trim",
    "use_for_numpy",
]
