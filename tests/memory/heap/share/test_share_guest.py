"""Sharing as an ordinary user under Yama, in a real cgroup, on Debian's kernel under QEMU."""

import re

import pytest
from guest import add, boot

SCENARIOS = [
    "later_workers_join_a_copy_whose_maker_was_killed",
    "globals_are_shared_where_they_are_equal",
    "what_takes_the_place_of_an_unloaded_library_is_left_alone",
    "leaves_a_block_that_the_program_has_remapped_or_protected",
    "a_pause_shows_as_no_signal_child_or_failed_call",
    "a_read_of_zeros_or_random_bytes_is_not_cut_short",
]
CASES = {name: f"--share -- scenarios {name}" for name in SCENARIOS} | {
    "stress": "--share -- stress 1 30 asks",
    "shared": "--share -- scenarios _crowd",
    "unshared": "-- scenarios _crowd",
}
ATTEMPT = """
mkdir -p /etc; echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd; echo nobody:x:65534: >/etc/group
chmod a+rx /
echo 1 >/proc/sys/kernel/yama/ptrace_scope
echo "scope $(cat /proc/sys/kernel/yama/ptrace_scope), user $(su nobody -c 'id -u')"
attempt() {
  group=/sys/fs/cgroup/$1; mkdir $group; echo 200M >$group/memory.max
  sh -c "echo 0 >$group/cgroup.procs; su nobody -c 'tenure run --quiet $2'"
  echo "case $1: status $? kills $(sed -n 's/^oom_kill //p' $group/memory.events)" \\
    "peak $(cat $group/memory.peak)"
}
"""


@pytest.fixture(scope="module")
def console(build, scenarios, stress, library, tmp_path_factory) -> str:
    root = tmp_path_factory.mktemp("root")
    add(root, scenarios, "/bin/scenarios")
    add(root, stress, "/bin/stress")
    add(root, library)
    attempts = [f"attempt {name} '{command}'" for name, command in CASES.items()]
    output = boot(build, root, "\n".join([ATTEMPT, *attempts]))
    assert "scope 1, user 65534" in output
    return output


def outcome(console: str, name: str) -> tuple[int, int]:
    """The exit status, and how many processes the kernel killed."""
    found = re.search(rf"case {name}: status (\d+) kills (\d+)", console)
    assert found, console
    return int(found[1]), int(found[2])


@pytest.mark.parametrize("name", [*SCENARIOS, "stress", "shared"])
def test_it_passes(console, name):
    assert outcome(console, name) == (0, 0), console


def test_no_process_is_refused_its_pauses(console):
    assert "not sharing memory" not in console


def test_without_sharing_the_kernel_kills_a_worker(console):
    assert outcome(console, "unshared")[1] > 0, console
