"""Tenure under the system-call filters of systemd and Docker."""

import sys
from pathlib import Path

import pytest
from launching import run

SKIPPED = 77
SYSTEM_SERVICE = set(
    Path(__file__).with_name("system-service.txt").read_text().partition("\n")[2].split()
)
# Of those, the ones that Docker's default profile keeps from a container with no added capability.
DOCKER_REFUSES = {
    *("add_key", "keyctl", "request_key", "kcmp", "process_madvise", "userfaultfd"),
    *("get_mempolicy", "set_mempolicy", "mbind", "migrate_pages", "move_pages", "setns", "unshare"),
    *("io_uring_setup", "io_uring_enter", "io_uring_register"),
}
OPTIONAL = {"membarrier", "process_vm_readv", "mremap", "shmget", "shmat", "madvise", "prctl"}

PROGRAM = """
import os, time
blocks = [bytearray(b'x') * (4 << 20) for _ in range(12)]
del blocks[::2]
blocks += [bytearray(b'y') * (12 << 20), bytes(8 << 20)]
blocks[0] += blocks[1]
if os.fork() == 0:
    os._exit(len(bytearray(8 << 20)) == 0)
assert os.wait()[1] == 0
del blocks[2:]
time.sleep(0.6)
print(blocks[0].count(b'x'))
"""


def run_filtered(build, command, refused=frozenset(), env=None):
    lists = [" ".join(SYSTEM_SERVICE - refused), " ".join(refused)]
    result = run([build.program("filtered"), *lists, *command], env)
    if result.status == SKIPPED:
        pytest.skip(result.errors.strip())
    return result


def test_the_filter_kills_for_a_call_outside_the_list(build):
    script = "import ctypes; ctypes.CDLL(None).mincore(0, 0, 0)"
    assert run_filtered(build, [sys.executable, "-c", script]).status < 0


@pytest.mark.parametrize("flags", ["", "--limit auto", "--check", "--record {folder}/run.tenure"])
@pytest.mark.parametrize(
    "refused", [frozenset(), DOCKER_REFUSES | OPTIONAL], ids=["systemd", "docker-and-more"]
)
def test_a_program_runs_under_a_filter(build, tmp_path, refused, flags):
    command = build.tenure_run(sys.executable, "-c", PROGRAM, flags=flags.format(folder=tmp_path))
    result = run_filtered(build, command, refused).check()
    assert result.output == f"{8 << 20}\n"
    assert "managed about" in result.errors
    assert ("page moves were off" in result.errors) == (bool(refused) and flags != "--check")


def test_the_python_package_runs_under_systemds_filter(build):
    script = "import tenure; print(len([tenure.empty(4 << 20, 'uint8') for _ in range(6)]))"
    env = {"PYTHONPATH": build.folder / "python"}
    assert run_filtered(build, [sys.executable, "-c", script], env=env).check().output == "6\n"
