"""Python changes its privileges through ctypes, and Tenure's thread is not in the way."""

import signal
import sys

import pytest
from launching import run

PRELUDE = """
import ctypes, os, struct, time
libc = ctypes.CDLL("libc.so.6")
seccomp = ctypes.CDLL("libseccomp.so.2")
number = seccomp.seccomp_syscall_resolve_name
def threads():
    return os.listdir("/proc/self/task")
def keep_capabilities(bits):
    return libc.capset(struct.pack("Ii", 0x20080522, 0), struct.pack("6I", bits, bits, 0, 0, 0, 0))
while "TENURE_QUIET" in os.environ and len(threads()) < 2:
    time.sleep(0.01)
"""
CLONE_THREAD = 0x10000
# It makes the main thread alone die of `sync`, as libseccomp's usual action does.
FILTER = """
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, number(b"sync")), (6, 0, 0, 0), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
assert libc.prctl(38, 1, 0, 0, 0) == 0
"""
# Each with the status that shows that the system allows it.
CASES = {
    "unshare": (f"assert libc.unshare({CLONE_THREAD}) == 0", 0),
    "unshare_by_number": (f"assert libc.syscall(number(b'unshare'), {CLONE_THREAD}) == 0", 0),
    "unshare_in_a_child": (
        f"if os.fork() == 0: os._exit(libc.unshare({CLONE_THREAD}))\nassert os.wait()[1] == 0",
        0,
    ),
    "setns": ("assert libc.setns(os.open('/proc/self/ns/mnt', 0), 0) == 0", 0),
    "no_thread_keeps_a_capability": (
        "assert keep_capabilities(0) == 0\nfor thread in threads():\n"
        "    assert 'CapPrm:\\t' + '0' * 16 in open(f'/proc/self/task/{thread}/status').read()",
        0,
    ),
    "group_after_user": (
        "assert libc.prctl(8, 1, 0, 0, 0) == libc.setuid(65534) == 0\n"
        "assert keep_capabilities(1 << 6) == libc.setgid(65534) == 0",
        0,
    ),
    "exit_by_number": ("libc.syscall(number(b'exit'), 3)", 3),
    "filter_by_prctl": (FILTER + "libc.prctl(22, 2, program, 0, 0); os.sync()", -signal.SIGSYS),
    "filter_by_number": (
        FILTER + "libc.syscall(number(b'seccomp'), 1, 0, program); os.sync()",
        -signal.SIGSYS,
    ),
    "filter_in_a_child": (
        FILTER + "libc.prctl(22, 2, program, 0, 0)\nif os.fork() == 0: os.sync(); os._exit(0)\n"
        "os._exit(os.WTERMSIG(os.wait()[1]))",
        signal.SIGSYS,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_ends_as_without_tenure(build, tmp_path, case):
    script, status = CASES[case]
    command = [sys.executable, "-Sc", PRELUDE + script]
    plain = run(command, cwd=tmp_path)
    if plain.status == 1 and "AssertionError" in plain.errors:
        pytest.skip("the system does not allow this user that call")
    assert plain.status == status, plain.errors
    result = run(build.tenure_run(*command, flags="--quiet"), cwd=tmp_path)
    assert result.status == status, result.errors


def test_the_thread_outlasts_calls_that_install_no_filter(build):
    script = """
assert libc.prctl(22, 2, None, 0, 0) == -1
libc.syscall(number(b"seccomp"), 2, 0, struct.pack("I", 0))
assert len(threads()) == 2
"""
    run(build.tenure_run(sys.executable, "-Sc", PRELUDE + script, flags="--quiet")).check()
