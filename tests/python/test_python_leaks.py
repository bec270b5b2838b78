"""no_leaks, and its pytest fixture."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import tenure
from launching import MIB
from numpy._core.multiarray import get_handler_name


def make_tensor():
    return tenure.empty(MIB, "uint8")


MAKE_TENSOR_LINE = make_tensor.__code__.co_firstlineno + 1


def leak_report(action):
    kept = []
    with pytest.raises(tenure.LeakError) as caught, tenure.no_leaks():
        kept.append(action())
    return str(caught.value)


def test_what_is_freed_or_older_or_only_garbage_is_no_leak(live):
    older, dropped = make_tensor(), np.ones(MIB)
    with tenure.no_leaks():
        np.from_dlpack(make_tensor()).fill(0)
        view = tenure.from_dlpack(older)
        del dropped
        cycle = [make_tensor(), np.ones(MIB)]
        cycle.append(cycle)
        del cycle
    assert view.nbytes == MIB
    assert get_handler_name() == "default_allocator"


def test_the_report_gives_the_lines_largest_first():
    report = leak_report(lambda: [np.ones(MIB // 2, "uint8"), [make_tensor() for _ in range(3)]])
    lines = report.splitlines()
    assert lines[0] == "3.5 MiB allocated inside no_leaks is still live:"
    assert lines[1] == f"  3.0 MiB in 3 tensors from {__file__}:{MAKE_TENSOR_LINE} in make_tensor"
    assert lines[2].strip() == 'return tenure.empty(MIB, "uint8")'
    assert f"512 KiB in 1 array from {__file__}:" in report


@pytest.mark.parametrize("keep", [np.from_dlpack, lambda tensor: tensor.__dlpack__()])
def test_a_tensor_that_only_an_export_keeps_is_a_leak(keep):
    assert f":{MAKE_TENSOR_LINE} in make_tensor" in leak_report(lambda: keep(make_tensor()))


@pytest.mark.parametrize("make", [bytearray, bytes, lambda size: "x" * size])
def test_a_large_block_of_python_is_a_leak_unless_freed(make):
    assert f"1.0 MiB in 1 block from {__file__}:" in leak_report(lambda: make(MIB))
    with tenure.no_leaks():
        bytearray(MIB).extend(bytes(len(make(MIB))))


def test_an_array_that_could_not_grow_is_still_a_leak(live):
    def fail_to_grow():
        array = np.ones(MIB, "uint8")
        tenure.set_limit(tenure.stats().live_bytes + MIB)
        with pytest.raises(MemoryError):
            array.resize(8 * MIB, refcheck=False)
        return array

    assert "1.0 MiB in 1 array" in leak_report(fail_to_grow)


@pytest.mark.parametrize("make", [np.empty, np.zeros])
def test_small_arrays_are_a_leak_once_they_add_up_to_64_kib(make):
    with tenure.no_leaks():
        _few = [make(1024, "uint8") for _ in range(63)]
        for _ in range(1000):
            make(1024, "uint8")
    report = leak_report(lambda: [make(1024, "uint8") for _ in range(64)])
    assert f"64 KiB in 64 arrays from {__file__}:" in report


@pytest.mark.parametrize("sizes", [(100, 2048), (100, MIB, 2048), (MIB, 2048)])
def test_a_resized_array_counts_once_at_its_last_size(sizes):
    def resized():
        array = np.empty(sizes[0], "uint8")
        for size in sizes[1:]:
            array.resize(size, refcheck=False)
        return array

    report = leak_report(lambda: [resized() for _ in range(40)])
    assert report.startswith("80 KiB allocated") and "80 KiB in 40 arrays" in report


def test_a_pytorch_whose_tensors_cannot_be_seen_does_not_pass(monkeypatch):
    class Storage:
        def __init__(self, size, device):
            pass

    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(UntypedStorage=Storage))
    with pytest.raises(RuntimeError, match="cannot see the tensors"), tenure.no_leaks():
        pass


def test_a_rise_in_pytorchs_cuda_memory_is_a_leak(monkeypatch):
    allocated = {0: 5 * MIB, 1: 0}
    cuda = SimpleNamespace(
        is_initialized=lambda: True, device_count=lambda: 2, memory_allocated=allocated.get
    )
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    with tenure.no_leaks():
        allocated[0] -= MIB
    assert "2.0 MiB in PyTorch's CUDA" in leak_report(lambda: allocated.update({1: 2 * MIB}))


def test_another_threads_leak_is_found():
    with ThreadPoolExecutor(1) as thread:
        assert "in make_tensor" in leak_report(lambda: thread.submit(make_tensor).result())


def test_an_inner_block_answers_only_for_its_own():
    with tenure.no_leaks():
        outer = make_tensor()
        with tenure.no_leaks():
            make_tensor()
        del outer
    with pytest.raises(tenure.LeakError), tenure.no_leaks():
        with tenure.no_leaks():
            pass
        _after = np.ones(MIB)


def test_an_exception_passes_through_unchecked():
    with pytest.raises(KeyError), tenure.no_leaks():
        raise KeyError(make_tensor())


def test_what_a_module_allocates_as_it_is_imported_is_no_leak(tmp_path, monkeypatch):
    (tmp_path / "lookup_tables.py").write_text("import numpy\nTABLE = numpy.ones(1 << 16)\n")
    (tmp_path / "checks_itself.py").write_text(
        "import tenure\nwith tenure.no_leaks():\n    KEPT = tenure.empty(1, 'int8')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with tenure.no_leaks():
        importlib.import_module("lookup_tables")
    del sys.modules["lookup_tables"]
    with pytest.raises(tenure.LeakError, match=r"checks_itself\.py:3"):
        importlib.import_module("checks_itself")


def test_odd_file_names_stay_text():
    code = compile("tenure.empty(1, 'int8')", "größe\x1b[2J\udcff.py", "eval")
    assert "größe\\x1b[2J\\udcff.py:1" in leak_report(lambda: eval(code))


def test_under_tenure_run_any_librarys_block_is_found_with_its_line(python):
    result = python(
        """
        import ctypes, tenure
        malloc = ctypes.CDLL(None).malloc
        with tenure.no_leaks():
            bytearray(1 << 20).extend(bytes(3 << 20))
            tenure.empty(1 << 20, "uint8")
        with tenure.no_leaks():
            kept = tenure.empty(1 << 20, "uint8")
            malloc(4 << 20)
        """,
        flags="",
    )
    assert "LeakError: 5.0 MiB allocated" in result.errors
    assert "4.0 MiB in 1 block from " in result.errors
    assert "program.py:8 in <module>\n      malloc(4 << 20)" in result.errors


def test_the_fixture_fails_only_the_test_that_leaks(python):
    result = python(
        """
        import pytest, tenure
        kept = []

        @pytest.fixture
        def weights():
            return tenure.empty(100, "int8")

        def test_clean(no_leaks, weights):
            local = tenure.empty(100, "int8")

        def test_leaky(no_leaks):
            kept.append(tenure.empty(100, "int8"))

        def test_unchecked():
            kept.append(tenure.empty(100, "int8"))
        """,
        module=["-m", "pytest", "-q", "-p", "tenure.pytest_plugin"],
    )
    assert "1 failed, 2 passed in" in result.output
    assert "program.py:12 in test_leaky" in result.output


def test_the_fixture_calls_each_test_once_and_leaves_set_up_unchecked(python):
    result = python(
        """
        import pytest, tenure, unittest
        calls, kept = [], []

        def test_leaky(no_leaks):
            calls.append("function")
            kept.append(bytes(1 << 20))

        @pytest.mark.usefixtures("no_leaks")
        class TestModel(unittest.TestCase):
            def setUp(self):
                self.weights = tenure.empty(100, "int8")

            def test_clean(self):
                calls.append("clean")

            @unittest.expectedFailure
            def test_expected(self):
                self.fail()

            def test_leaky(self):
                calls.append("leaky")
                kept.append(bytes(2 << 20))

        @pytest.mark.usefixtures("no_leaks")
        class TestServer(unittest.IsolatedAsyncioTestCase):
            async def test_leaky(self):
                calls.append("async")
                kept.append(bytes(3 << 20))

        def test_calls():
            assert calls == ["function", "clean", "leaky", "async"]
        """,
        module=["-m", "pytest", "-q", "-p", "tenure.pytest_plugin"],
    )
    assert "3 failed, 2 passed, 1 xfailed in" in result.output, result.output
    for size in "123":
        assert f"{size}.0 MiB in 1 block from " in result.output
