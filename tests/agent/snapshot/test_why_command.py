"""tenure why PID."""

import json
import os
import sys
from pathlib import Path

import pytest
from asking import ask, check_forks, check_holders, serving, why
from launching import MIB, run, start, wait_until

WAITS = "import sys; kept = bytearray(9 << 20); print('ready', flush=True); sys.stdin.readline()"


def test_each_kind_of_holder_is_named_and_no_value(build):
    check_holders(build, sys.executable)


def test_a_parent_and_its_forked_child_both_answer(build):
    check_forks(build, sys.executable)


def test_a_view_is_told_from_an_array(build):
    script = f"""
import numpy as np
views = [np.ones(1 << 18)[:128] for _ in range(5)]
whole = np.ones(1 << 20, np.float32)
boxes = np.array([bytearray(1 << 20) for _ in range(3)] + [None], object)
{WAITS}"""
    with serving(build, "-c", script) as process:
        found = ask(build, process.pid)
    view = "__main__.views (list of 5) -> ndarray, a 1.0 KiB view -> its base, 2.0 MiB"
    assert found[view] == "view"
    assert found["__main__.whole (ndarray, 4.0 MiB)"] is None
    assert "__main__.boxes (ndarray, 32 B) -> bytearray, 1.0 MiB" in found


def test_a_field_that_was_never_cleared_keeps_nothing(build):
    """The links of a tee have room for 57 items. These take the place of lists of the rows."""
    script = f"""
import itertools
def main():
    rows = [bytearray(100_000) for _ in range(50)]
    for _ in range(20):
        stale = [(rows * 2)[:62] for _ in range(20)], [tuple(rows * 2)[:57] for _ in range(20)]
        del stale
        tees.extend(itertools.tee([]) for _ in range(20))
    {WAITS}
tees = []
main()
"""
    with serving(build, "-c", script) as process:
        found = ask(build, process.pid)
    assert "local rows in main (list of 50) -> bytearray, 98 KiB" in found
    assert not [text for text in found if "tees" in text and "bytearray" in text]


def test_a_lock_keeps_nothing(build):
    """A semaphore leaves half of its 32 bytes as they were. Here they point to lost blocks."""
    script = f"""
import _thread, ctypes
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
rooms = [ctypes.c_void_p(libc.malloc(32)) for _ in range(200)]
for room in rooms:
    (ctypes.c_void_p * 4).from_address(room.value)[3] = libc.malloc(100_000)
for room in rooms:
    libc.free(room)
    room.value = None
locks = [make() for make in [_thread.allocate_lock, _thread.RLock] * 100]
rows = [bytearray(100_000) for _ in range(50)]
{WAITS}
"""
    with serving(build, "-c", script) as process:
        found = ask(build, process.pid)
    assert "__main__.rows (list of 50) -> bytearray, 98 KiB" in found
    assert not [text for text in found if "locks" in text and "KiB" in text], found


def test_the_program_notices_nothing(build):
    """ctypes does not try a call again after EINTR, as Python's own functions do."""
    script = """
import ctypes, os, signal, struct
noticed = []
class Spy:
    def __getattribute__(self, name): noticed.append(name)
    def __len__(self): noticed.append("len")
    def __repr__(self): noticed.append("repr")
spy = Spy()
spy.data = bytearray(9 << 20)
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, lambda *what: noticed.append(what))
os.register_at_fork(before=lambda: noticed.append("fork"))
files = os.listdir("/proc/self/fd")
print("ready", flush=True)
assert ctypes.CDLL(None).poll(struct.pack("ihh", 0, 1, 0), 1, -1) == 1
try:
    noticed.append(os.waitpid(-1, os.WNOHANG))
except ChildProcessError:
    pass
assert os.listdir("/proc/self/fd") == files
print(noticed)
"""
    with serving(build, "-c", script) as process:
        for _ in range(3):
            assert any(text.startswith("__main__.spy.") for text in ask(build, process.pid))
        children = Path(f"/proc/{process.pid}/task").glob("*/children")
        paths = list(children)
        wait_until(lambda: not any(path.read_text() for path in paths), "no snapshot is left")
        assert process.communicate("\n") == ("[]\n", "")


def test_a_process_can_ask_about_itself(build, tenure):
    script = f"""
import os, subprocess
kept = bytearray(9 << 20)
subprocess.run(["{tenure}", "why", str(os.getpid())], check=True)
"""
    output = run(build.tenure_run(sys.executable, "-c", script)).check().output
    assert "9.0 MiB  __main__.kept (bytearray, 9.0 MiB)\n" in output


def test_a_child_whose_only_thread_returns_ends(build):
    script = """
import os, threading
def fork():
    if os.fork() != 0:
        print(os.wait()[1])
threading.Thread(target=fork).start()
"""
    assert (
        run(build.tenure_run(sys.executable, "-W", "ignore", "-c", script)).check().output == "0\n"
    )


def test_a_native_program_answers_if_it_is_told_to(build, tmp_path):
    (tmp_path / "cache.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\nvoid *table[8];\n"
        'int main(void) { table[3] = malloc(5 << 20); puts("ready"); fflush(stdout); getchar(); }'
    )
    run(["cc", "cache.c", "-o", "cache"], cwd=tmp_path).check()
    with serving(build, python=tmp_path / "cache", env={"TENURE_WHY": "1"}) as process:
        assert "a static variable, table in cache -> memory, 5.0 MiB" in ask(build, process.pid)


@pytest.mark.parametrize(
    ("env", "reason"),
    [({"TENURE_WHY": "0"}, "does not listen"), ({"TENURE_SMALL": "0"}, "TENURE_SMALL=0")],
)
def test_a_process_that_cannot_answer_says_why(build, env, reason):
    with serving(build, "-c", WAITS, env=env) as process:
        result = why(build, process.pid)
    assert result.status == 1
    assert reason in result.output


def test_no_snapshot_is_taken_without_the_memory_for_it(build, tmp_path):
    (tmp_path / "memory.max").write_text(f"{1024 * MIB}\n")
    (tmp_path / "memory.stat").write_text("")
    (tmp_path / "memory.current").write_text(f"{1000 * MIB}\n")
    with serving(build, "-c", WAITS, env={"TENURE_CGROUP": tmp_path}) as process:
        result = why(build, process.pid, "--json")
        (answer,) = json.loads(result.output)["processes"]
        assert (result.status, answer["kept_by"]) == (1, [])
        assert "of free memory, and there is 8.0 MiB" in answer["problem"]
        (tmp_path / "memory.current").write_text(f"{500 * MIB}\n")
        why(build, process.pid).check()


def test_no_snapshot_is_taken_that_would_pause_for_too_long(build):
    script = f"dense = b'x' * (150 << 20); {WAITS}"
    with serving(build, "-c", script, flags="--no-huge-pages") as process:
        assert "1 ms are allowed" in why(build, process.pid, "--pause", "1ms").output
        why(build, process.pid).check()


def test_a_process_that_is_not_under_tenure_is_left_alone(build):
    with start([sys.executable, "-c", WAITS]) as process:
        process.stdout.readline()
        result = why(build, process.pid)
        assert (result.status, process.poll()) == (1, None)
        assert "start it with tenure run" in result.errors


def test_only_its_own_user_may_ask_and_needs_no_ptrace(build):
    if os.geteuid() != 0:
        pytest.skip("needs root, to become other users")

    def ask_as(user):
        """The command is opened first, since that user may not reach the build folder."""
        script = f"""
import os
command = os.open("{build.folder}/bin/tenure", os.O_RDONLY)
os.setuid({user})
os.execve(command, ["tenure", "why", "{process.pid}"], {{}})
"""
        return run([sys.executable, "-c", script])

    # A process that has changed its user cannot be traced by that user.
    with serving(build, "-c", f"import os; os.setuid(54321); {WAITS}") as process:
        assert "__main__.kept" in ask_as(54321).check().output
        refused = ask_as(54322)
        assert (refused.status, refused.output) == (1, "")
        assert "permission" in refused.errors


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["x1"], 2, "not a process id"),
        (["2147483647"], 1, "no running process"),
        (["2147483647", "--pause", "soon"], 2, "--pause"),
    ],
)
def test_bad_arguments_are_refused(build, arguments, status, words):
    result = why(build, *arguments)
    assert (result.status, result.output) == (status, "")
    assert words in result.errors
