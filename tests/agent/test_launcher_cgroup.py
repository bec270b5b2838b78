"""`--limit auto` in a real cgroup of 300 MiB, on Debian's kernel under QEMU."""

import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from guest import add, boot

PYTHON = Path(sys.executable).resolve()
FILL_PYTHON = """
objects = [bytes(224) for _ in range(600_000)]
blocks = []
try:
    while True:
        blocks.append(bytes(1 << 20))
except MemoryError:
    pass
import ctypes
for block in blocks:
    ctypes.memset(block, 1, len(block))
count = len(blocks)
del blocks
bytearray(32 << 20)
print(count)
"""
FILLS = {
    f"{call}-{kib}-{place}": f"{variable} $auto filler {call} {kib}"
    for call in ("malloc", "calloc")
    for kib in (256, 16384)
    for place, variable in (("heap", ""), ("glibc", "TENURE_SMALL=0"))
} | {"python": "$auto $python /fill.py"}
CASES = FILLS | {
    "too-high": "tenure run --limit 1G -- filler malloc 1024",
    # The shell and Python start where the margin for small objects is all that is left.
    "crowded": "dd if=/dev/zero of=/shm/others bs=1M count=290;"
    ' $auto /bin/other-sh -c "$python -c print\\(42\\)"; s=$?; rm /shm/others; exit $s',
}
ATTEMPT = """
attempt() {
  group=/sys/fs/cgroup/$1; mkdir $group; echo 300M >$group/memory.max
  output=$(sh -c "echo 0 >$group/cgroup.procs; $2")
  echo "case $1: status $? kills $(sed -n 's/^oom_kill //p' $group/memory.events) output $output"
}
export auto="tenure run --quiet --limit auto --"
"""


@pytest.fixture(scope="module")
def console(build, tmp_path_factory) -> str:
    """Boots once, runs each case in a cgroup of its own, and gives what was printed."""
    root = tmp_path_factory.mktemp("root")
    add(root, "/bin/sh", "/bin/other-sh")
    add(root, build.program("filler"), "/bin/filler")
    add(root, PYTHON)
    library = Path(sysconfig.get_path("stdlib"))
    for name in ("encodings", "ctypes"):
        shutil.copytree(library / name, root / library.relative_to("/") / name)
    for pattern in ("os.py", "types.py", "struct.py", "*/_ctypes.*.so", "*/_struct.*.so"):
        for file in library.glob(pattern):
            add(root, file)
    (root / "fill.py").write_text(FILL_PYTHON)
    attempts = [f"attempt {name} {shlex.quote(command)}" for name, command in CASES.items()]
    lines = [ATTEMPT, f"export python='{PYTHON} -S -B'", *attempts]
    return boot(build, root, "\n".join(lines))


def outcome(console: str, name: str) -> tuple[int, int, str]:
    """The exit status, how many processes the kernel killed, and the output."""
    found = re.search(rf"case {name}: status (\d+) kills (\d+) output (\S*)", console)
    assert found, console
    return int(found[1]), int(found[2]), found[3]


def test_with_a_limit_that_is_too_high_the_kernel_kills_the_program(console):
    status, kills, _ = outcome(console, "too-high")
    assert status != 0
    assert kills == 1, console


@pytest.mark.parametrize("name", FILLS)
def test_a_program_is_refused_writes_what_it_got_and_goes_on(console, name):
    status, kills, got_mib = outcome(console, name)
    assert (status, kills) == (0, 0), console
    assert 100 < int(got_mib) < 150


def test_a_shell_and_python_start_in_a_cgroup_that_others_have_filled(console):
    assert outcome(console, "crowded") == (0, 0, "42"), console
