"""Each device's pool. Under `tenure run`, that of "cpu" is the one that serves malloc."""

from dataclasses import dataclass

from tenure import _devices, _native
from tenure._arguments import size_in_bytes


@dataclass(frozen=True)
class Stats:
    """One view of a pool: held_bytes = live + cached + waiting + stranded."""

    live_bytes: int
    """Requested and not yet released."""
    held_bytes: int
    """Taken from the system or the device."""
    cached_bytes: int
    """Free, and returned by `trim`."""
    waiting_bytes: int
    """Released, but a queue may still use them."""
    stranded_bytes: int
    """Rounding, and gaps beside live data."""
    peak_live_bytes: int
    peak_held_bytes: int
    allocation_count: int


def stats(device: str = "cpu") -> Stats:
    """What the device's pool holds now."""
    return Stats(*_native.stats(_devices.named(device).place))


def pressure(device: str = "cpu") -> float:
    """How full a pool's budget is: 0 with no limit, and near 1 when requests are refused.

    For "cpu" it is the fuller of the pool's limit and the process's cgroup.
    """
    return _native.pressure(_devices.named(device).place)


def trim(keep: int | str = 0, device: str = "cpu") -> int:
    """Gives back all but `keep` of a pool's cache. Returns the bytes that went back."""
    return _native.trim(_devices.named(device).place, size_in_bytes("keep", keep))


def clear() -> int:
    """Empties the cache of every device's pool. Returns the bytes that went back."""
    _devices.named("cpu")  # The interposer's pool is known only once it has been asked for.
    return _native.clear()


def share() -> int:
    """Under `tenure run --share`, puts large blocks on shared copies now. Otherwise does nothing.

    Call it while no other thread writes to a large block, as after loading a model. Returns the
    bytes that then lie on shared copies.
    """
    return _native.share()


def set_limit(limit: int | str | None, device: str = "cpu") -> None:
    """Bounds a pool's live bytes: a number, a size such as "512M", or None for no limit.

    A request that would pass the limit raises MemoryError. What is live already is untouched.
    """
    if limit == 0:
        raise ValueError("a limit of 0 would refuse everything: pass None to remove the limit")
    limit_bytes = 0 if limit is None else size_in_bytes("limit", limit, least=1)
    _native.set_limit(_devices.named(device).place, limit_bytes)
