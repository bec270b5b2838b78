"""What the summary at exit says of a tree of processes."""

import re
import shutil
import sys

import pytest
from launching import run

WORKERS = """
import os, signal, subprocess, sys
shared = bytearray(b'x') * ({shared_mib} << 20)
ready, release = os.pipe(), os.pipe()
children = []
for _ in range(3):
    if (child := os.fork()) == 0:
        os.close(release[1])
        own = bytearray(b'x') * (64 << 20)
        os.write(ready[1], b'.')
        os.read(release[0], 1)
        os._exit(0)
    children.append(child)
    os.read(ready[0], 1)
for child in children if {kills} else []:
    os.kill(child, signal.SIGKILL)
os.close(release[1])
for child in children:
    os.wait()
"""


def read_summary(result):
    pattern = r"about (\d+)% of ([\d.]+) MiB peak resident memory(?: in (\d+) processes)?;"
    found = re.search(pattern, result.check().errors)
    assert found, result.errors
    return int(found[1]), float(found[2]), int(found[3] or 1)


@pytest.mark.parametrize("kills", [False, True], ids=["exiting", "killed"])
@pytest.mark.parametrize("shared_mib", [0, 128])
def test_forked_workers_count_and_what_they_share_counts_once(build, shared_mib, kills):
    script = WORKERS.format(shared_mib=shared_mib, kills=kills)
    share, peak_mib, count = read_summary(run(build.tenure_run(sys.executable, "-c", script)))
    assert count == 4
    assert share >= 80
    assert 0 <= peak_mib - shared_mib - 3 * 64 < 48


def test_programs_that_run_one_after_another_are_not_added_together(build):
    script = 'for size in 40 96 24; do echo $size | "$0"; done; :'
    result = run(build.tenure_run("sh", "-c", script, build.program("worker")))
    share, peak_mib, _ = read_summary(result)
    assert share >= 80
    assert 96 <= peak_mib < 96 + 20
    assert "3 large requests" in result.errors


def test_a_large_process_is_not_lost_among_very_many_small_ones(build):
    many = "i=0; while [ $i -lt 600 ]; do (:); i=$((i + 1)); done"
    script = f'{many}; echo 64 | "$0"; {many}'
    share, _, _ = read_summary(run(build.tenure_run("sh", "-c", script, build.program("worker"))))
    assert share >= 80


@pytest.mark.parametrize(
    ("path", "pool", "note"),
    [
        ("libarrow.so", None, None),
        ("libarrow.so", "system", None),
        ("libarrow.so", "jemalloc", "Arrow"),
        ("_polars_runtime.abi3.so", None, "Polars"),
    ],
)
def test_a_childs_library_is_named_if_it_is_out_of_reach(build, tmp_path, path, pool, note):
    library = shutil.copy(build.module("deep_module"), tmp_path / path)
    script = f"import ctypes; ctypes.CDLL({str(library)!r})"
    command = build.tenure_run("sh", "-c", '"$0" -c "$1"; :', sys.executable, script)
    result = run(command, {"ARROW_DEFAULT_MEMORY_POOL": pool} if pool else {}).check()
    assert [line.split()[1] for line in result.notes[1:]] == ([note] if note else [])
