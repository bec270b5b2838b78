"""Statistics, trimming and limits on the module's own pool."""

import pytest
import tenure
from launching import MIB, wait_until


def test_the_statistics_add_up(live):
    before = tenure.stats()
    tensor = tenure.empty(5 * MIB + 1, "uint8")
    now = tenure.stats()
    assert live() == tensor.nbytes <= now.peak_live_bytes <= now.peak_held_bytes
    assert now.held_bytes == sum(
        (now.live_bytes, now.cached_bytes, now.waiting_bytes, now.stranded_bytes)
    )
    assert now.allocation_count == before.allocation_count + 1


@pytest.mark.parametrize("give_back", [tenure.trim, tenure.clear])
def test_the_cache_goes_back_and_live_tensors_stay(give_back, live):
    kept = tenure.empty(MIB, "uint8")
    memoryview(kept.__array__())[:4] = b"kept"
    tenure.empty(64 * MIB, "uint8")
    held_bytes = tenure.stats().held_bytes
    assert give_back() <= held_bytes - tenure.stats().held_bytes
    assert tenure.stats().cached_bytes == 0
    assert bytes(kept.__array__()[:4]) == b"kept"


def test_trim_keeps_no_more_than_it_is_told(live):
    tenure.empty(64 * MIB, "uint8")
    tenure.trim("8M")
    assert tenure.stats().cached_bytes <= 8 * MIB


def test_idle_memory_goes_back_unasked(live):
    tenure.empty(64 * MIB, "uint8")
    wait_until(lambda: tenure.stats().cached_bytes < 8 * MIB, "the cache went back")


def test_passing_the_limit_is_a_memory_error_that_the_program_survives(live):
    tenure.set_limit("16M")
    first = tenure.empty(10 * MIB, "uint8")
    with pytest.raises(MemoryError, match=r"cannot allocate 10.* limit 16.* 10.* live"):
        tenure.empty(10 * MIB, "uint8")
    del first
    tenure.empty(10 * MIB, "uint8")
    tenure.set_limit(None)
    tenure.empty(20 * MIB, "uint8")


@pytest.mark.parametrize(
    ("limit", "error"),
    [(0, ValueError), ("0M", ValueError), (-1, ValueError), ("big", ValueError), (1.5, TypeError)],
)
def test_a_bad_limit_is_refused_and_the_old_one_stays(limit, error, live):
    tenure.set_limit(MIB)
    with pytest.raises(error, match="limit"):
        tenure.set_limit(limit)
    with pytest.raises(MemoryError):
        tenure.empty(2 * MIB, "uint8")


def test_pressure_is_the_fuller_of_the_limit_and_the_cgroup(python, tmp_path):
    (tmp_path / "memory.max").write_text("max")
    (tmp_path / "memory.current").write_text("900")
    source = """
        import pathlib, tenure
        low = tenure.pressure()
        kept = b"x" * (128 << 20)
        assert 0 < low < 0.1 and 0.49 < tenure.pressure() - low < 0.51
        pathlib.Path("memory.max").write_text("1000")
        assert tenure.pressure() == 0.9
        pathlib.Path("memory.max").write_text("max")
        tenure.set_limit(None)
        assert tenure.pressure() == 0
    """
    python(source, flags="--limit 256M", env={"TENURE_CGROUP": tmp_path}).check()
