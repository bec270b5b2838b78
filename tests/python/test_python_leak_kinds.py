"""no_leaks on memory other than arrays and tensors, with and without `tenure run`."""

import ctypes
import mmap
import os
import sys
import tracemalloc

import pytest
import tenure
from checkout import BUILD
from launching import MIB, run

PYTEST = ["-m", "pytest", "-q", "-p", "tenure.pytest_plugin"]
MAP_NORESERVE = 0x4000

CASES = """
    import ctypes, functools, logging, mmap, os, pytest, tenure, threading, warnings
    from multiprocessing.shared_memory import SharedMemory
    libc = ctypes.CDLL(None)
    libc.strdup.restype = ctypes.c_void_p
    strdup, malloc, free = libc.strdup, libc.malloc, libc.free
    kept, segments = [], []

    @pytest.fixture(autouse=True)
    def unlink_segments():
        yield
        while segments:
            segments.pop().unlink()

    def test_leak_of_dicts(no_leaks):
        kept.append([{"row": i} for i in range(2000)])

    def test_leak_of_a_block(no_leaks):
        malloc(1 << 20)

    def test_leak_of_small_blocks(no_leaks):
        for _ in range(5000):
            strdup(b"x" * 200)

    def test_leak_of_shared_memory(no_leaks):
        kept.append(mmap.mmap(-1, 2 << 20))

    def test_leak_of_a_mapping(no_leaks):
        kept.append(mmap.mmap(-1, 3 << 20, flags=mmap.MAP_PRIVATE))
        kept[-1].write(bytes(3 << 20))

    def test_leak_of_a_segment(no_leaks):
        segments.append(SharedMemory(create=True, size=4 << 20))
        segments[-1].close()

    def test_leak_on_first_use_alone(no_leaks):
        make_table()

    def test_leak_of_records_in_a_handler(no_leaks, monkeypatch):
        handler = logging.Handler()
        handler.emit = kept.append
        monkeypatch.setattr(logging.getLogger("own"), "handlers", [handler])
        for i in range(500):
            logging.getLogger("own").warning("step %d", i)

    def test_clean_use_of_each(no_leaks):
        rows = [{"row": i} for i in range(2000)]
        for copy in [strdup(b"x" * 200) for _ in range(2000)]:
            free(ctypes.c_void_p(copy))
        mapped = mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE)
        mapped.resize(2 << 20)
        mapped.write(bytes(2 << 20))
        segment = SharedMemory(create=True, size=1 << 20)
        segment.close()
        segment.unlink()

    @functools.cache
    def make_table():
        return [str(i) for i in range(10_000)]

    @pytest.fixture
    def table():
        make_table.cache_clear()
        make_table()

    def test_clean_use_of_a_cache_that_a_fixture_filled(no_leaks, table):
        make_table()

    def test_clean_import():
        with tenure.no_leaks():
            import asyncio, xml.dom.minidom

    def test_clean_capture(caplog, capsys, recwarn):
        warnings.simplefilter("always")
        with tenure.no_leaks():
            for i in range(1000):
                logging.getLogger("app").warning(f"step {i} took %.1f s", i / 2)
                warnings.warn(f"step {i % 9}", DeprecationWarning)
                print("x" * 100)
        assert caplog.records[-1].args == (499.5,) and len(caplog.records) == 1000
        assert caplog.text.endswith("step 999 took 499.5 s\\n")
        assert str(recwarn[-1].message) == "step 0" and len(recwarn) == 1000
        print("last")
        assert capsys.readouterr().out == ("x" * 100 + "\\n") * 1000 + "last\\n"

    def test_clean_forks_beside_a_thread(no_leaks):
        done = threading.Event()
        def churn():
            while not done.is_set():
                free(ctypes.c_void_p(strdup(b"x" * 2000)))
        thread = threading.Thread(target=churn)
        thread.start()
        for _ in range(10):
            if (pid := os.fork()) == 0:
                os._exit(len(bytes(1 << 20)) % 2)
            assert os.waitpid(pid, 0)[1] == 0
        done.set()
        thread.join()
"""


@pytest.mark.parametrize("flags", [None, ""])
def test_each_kind_of_leak_fails_and_its_clean_use_passes(python, flags):
    output = python(CASES, flags=flags, module=[*PYTEST, "--show-capture=no"]).output
    assert "8 failed, 5 passed" in output and "::test_clean" not in output.split("FAILED", 1)[1]
    for amount, test in [
        (" Python objects", "dicts"),
        ("1.0 MiB in 1 block", "a_block"),
        (" blocks", "small_blocks"),
        ("2.0 MiB in 1 shared mapping", "shared_memory"),
        ("3.0 MiB in 1 mapping", "a_mapping"),
        ("4.0 MiB in 1 shared memory file", "a_segment"),
    ]:
        lines = [line for line in output.splitlines() if f"{amount} from " in line]
        assert any(f" in test_leak_of_{test}" in line for line in lines), output
    assert "run the same work in a fixture." in output


def test_small_objects_are_sized_within_a_fifth():
    kept = [None] * 4096
    with pytest.raises(tenure.LeakError) as caught, tenure.no_leaks():
        for i in range(len(kept)):
            kept[i] = bytes(128 - 33)
    size, unit = str(caught.value).split()[:2]
    assert unit == "KiB" and 410 < float(size) < 615


def test_a_mapping_that_goes_in_parts_counts_by_what_is_left():
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p

    def unmap(start):
        libc.munmap(ctypes.c_void_p(start), ctypes.c_size_t(MIB))

    with pytest.raises(tenure.LeakError, match=r"2\.0 MiB in 2 shared"), tenure.no_leaks():
        flags = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
        start = libc.mmap(None, ctypes.c_size_t(4 * MIB), 3, flags, -1, ctypes.c_long(0))
        unmap(start + MIB)
        unmap(start + 3 * MIB)
    unmap(start)
    unmap(start + 2 * MIB)


def test_a_rise_inside_an_allocators_reserve_does_not_pass():
    with open("/proc/sys/vm/overcommit_memory") as setting:
        if setting.read() == "2\n":
            pytest.skip("the kernel ignores MAP_NORESERVE when it does not overcommit")
    with mmap.mmap(-1, 80 * MIB, flags=mmap.MAP_PRIVATE | MAP_NORESERVE) as reserve:
        with pytest.raises(tenure.LeakError, match="cannot tell a leak from"), tenure.no_leaks():
            reserve.write(bytes(24 * MIB))
        with tenure.no_leaks():
            reserve[: 24 * MIB] = bytes(24 * MIB)


def test_losing_sight_of_objects_is_an_error_and_the_next_check_sees_again(python):
    program = """
        import pytest, tenure, tracemalloc
        tracemalloc.start()
        with pytest.raises(RuntimeError, match="cannot see Python's objects"), tenure.no_leaks():
            tracemalloc.stop()
        with pytest.raises(tenure.LeakError, match="Python objects"), tenure.no_leaks():
            kept = [str(i) for i in range(5000)]
    """
    python(program).check()


def test_a_tracer_inside_the_block_leaves_it_sighted():
    with pytest.raises(tenure.LeakError, match="Python objects"), tenure.no_leaks():
        tracemalloc.start()
        _kept = [str(i) for i in range(5000)]
        tracemalloc.stop()


def test_a_python_with_a_stub_for_malloc_is_checked_in_new_threads():
    """Debian's is not position-independent, so even the loader calls malloc through its table."""
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("the system has no Python of its own")
    program = """if True:
        import ctypes, tenure, threading
        with tenure.no_leaks():
            thread = threading.Thread(target=ctypes.CDLL(None).malloc, args=[1 << 20])
            thread.start()
            thread.join()
    """
    result = run(["/usr/bin/python3", "-B", "-c", program], {"PYTHONPATH": BUILD / "python"})
    assert "1.0 MiB in 1 block from " in result.errors


@pytest.mark.skipif(sys.version_info[:2] == (3, 12), reason="it never frees an interned string")
def test_pythons_rebuilt_table_of_interned_strings_is_no_leak(python):
    program = """
        import sys, tenure
        with tenure.no_leaks():
            for i in range(100_000):
                sys.intern(f"image{i}.png")  # As pathlib does.
    """
    python(program).check()
