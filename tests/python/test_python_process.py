"""The module beside the interposer, a static libtenure, C threads, fork and shutdown."""

import pytest

LINKED = """
        import ctypes, os, sys
        import numpy as np, tenure
        MIB = 1 << 20
        linked = ctypes.CDLL(os.environ["LINKED"])
        linked.linked_allocate.restype = ctypes.c_void_p
        linked.linked_live_bytes.restype = ctypes.c_uint64
        linked.linked_message.restype = ctypes.c_char_p

        def refused(make):
            try:
                return make() is None
            except MemoryError:
                return True

        def take_export(tensor):
            capsule = ctypes.py_object(tensor.__dlpack__(max_version=(1, 0)))
            ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.c_void_p
            managed = ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned")
            ctypes.pythonapi.PyCapsule_SetName(capsule, None)
            return ctypes.c_void_p(managed)
"""


@pytest.mark.parametrize(
    ("flags", "line"), [("--limit 118M", ""), ("", "tenure.set_limit('118M')")]
)
def test_the_interposer_a_static_library_and_the_module_share_one_budget(python, flags, line):
    program = f"""
        {line}
        start = tenure.stats().live_bytes
        makers = [
            lambda: np.ones(30 * MIB, "uint8"),
            lambda: linked.linked_allocate(30 * MIB),
            lambda: tenure.empty(30 * MIB, "uint8"),
        ]
        array, buffer, tensor = (make() for make in makers)
        assert tenure.stats().live_bytes == linked.linked_live_bytes() == start + 90 * MIB
        assert all(map(refused, makers))
        assert b"limit 118 MiB" in linked.linked_message()

        linked.linked_release(ctypes.c_void_p(buffer))
        assert not refused(makers[0]) and not refused(makers[2])
        del array, tensor
        assert not refused(makers[1])
        tenure.clear()
        assert tenure.stats().held_bytes < start + 40 * MIB
    """
    python(LINKED + program, flags=flags).check()


def test_without_the_interposer_each_copy_has_its_own_pool(python):
    program = """
        tenure.set_limit("1M")
        assert linked.linked_allocate(2 * MIB)
        assert (tenure.stats().live_bytes, linked.linked_live_bytes()) == (0, 2 * MIB)
    """
    python(LINKED + program).check()


def test_the_handler_and_the_interposer_count_an_array_once(python):
    program = """
        older = np.ones(MIB, "uint8")
        tenure.use_for_numpy()
        start = tenure.stats().live_bytes
        with tenure.no_leaks():
            array = np.ones(100, "uint8")
            for size in (MIB, 9 * MIB):
                array.resize(size, refcheck=False)
                assert tenure.stats().live_bytes == start + size
            array.resize(100, refcheck=False)
        del older
        assert array.sum() == 100 and tenure.stats().live_bytes == start - MIB
    """
    python(LINKED + program, flags="").check()


@pytest.mark.parametrize(
    "tensor", ["tenure.empty(MIB, 'uint8')", "tenure.from_dlpack(np.ones(MIB, 'uint8'))"]
)
def test_the_last_reference_may_go_on_a_c_thread_or_after_shutdown(python, tensor):
    program = f"""
        tenure.use_for_numpy()
        with tenure.no_leaks():
            managed = take_export({tensor})
            assert tenure.stats().live_bytes == MIB
            assert linked.linked_delete_on_thread(managed) == 0
        assert tenure.stats().live_bytes == 0
        linked.linked_delete_at_exit(take_export({tensor}))
        left_to_the_interpreter = {tensor}, {tensor}.__dlpack__()
    """
    assert python(LINKED + program).check().output == "deleted after Python\n"


@pytest.mark.parametrize("flags", [None, ""])
def test_a_forked_worker_uses_old_tensors_and_makes_new_ones(python, flags):
    program = """
        import multiprocessing
        import numpy as np, tenure

        tenure.use_for_numpy()
        tensor = tenure.empty(1 << 20, "uint8")
        np.from_dlpack(tensor)[:] = 1
        array = np.ones(1 << 20)

        def work(_):
            array.resize(2 << 20, refcheck=False)
            with tenure.no_leaks():
                tenure.empty(8 << 20, "uint8")
            return int(np.from_dlpack(tensor).sum() + array.sum())

        tenure.empty(64 << 20, "uint8")
        with multiprocessing.get_context("fork").Pool(2) as workers:
            assert workers.map(work, range(2)) == [2 << 20] * 2
    """
    python(program, flags=flags).check()


def test_a_child_can_check_for_leaks_though_another_thread_was_switching_the_handler(python):
    program = """
        import os, signal, threading
        import tenure

        holder = threading.Thread(target=tenure._numpy._lock.acquire)
        holder.start()
        holder.join()
        if os.fork() == 0:
            signal.alarm(30)
            with tenure.no_leaks():
                pass
            os._exit(0)
        assert os.wait()[1] == 0
    """
    python(program).check()


@pytest.mark.parametrize(("flags", "env"), [("--check", {}), (None, {"TENURE_CHECK": "1"})])
def test_checked_mode_guards_the_handlers_arrays(python, flags, env):
    program = """
        import ctypes, numpy as np, tenure
        tenure.use_for_numpy()
        with tenure.no_leaks():
            np.ones(100_016, "uint8").resize(300_016, refcheck=False)
        array = np.from_dlpack(tenure.empty(100_016, "uint8")).copy()
        print("in bounds", flush=True)
        ctypes.memset(array.ctypes.data + array.nbytes, 0, 1)
    """
    result = python(program, flags=flags, env=env)
    assert (result.output, result.status != 0) == ("in bounds\n", True), result.errors
    assert result.notes, result.errors
