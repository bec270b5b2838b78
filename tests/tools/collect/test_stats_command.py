"""`tenure stats`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen

import pytest
from launching import MIB, Command, Result, run, start

SERVER = """
import os, signal, subprocess
kept = b"x" * (16 << 20)
reader, writer = os.pipe()
if os.fork() == 0:
    more = b"x" * (32 << 20)
    os.write(writer, b"1")
    signal.pause()
os.read(reader, 1)
subprocess.Popen(["sleep", "600"], env={"PATH": os.defpath})
size = 64 << 20
temporary = b"x" * size
del temporary
print("ready", flush=True)
input()
"""
HOSTILE = '\x1b[2J"</script>\udcff'


@contextmanager
def serve(tenure: Path, folder: Path) -> Iterator[Popen[str]]:
    flags = ["--keep", "forever", "--limit", "1G"]
    script = folder / HOSTILE
    script.parent.mkdir()
    script.write_text(SERVER)
    (folder / "python").symlink_to(sys.executable)
    command = [tenure, "run", *flags, "--", "./python", "-S", HOSTILE, "secret"]
    with start(command, cwd=folder) as server:
        assert server.stdout.readline() == "ready\n"
        yield server


def test_json_has_every_pool_of_the_tree(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path) as server:
        stats = json.loads(run([tenure, "stats", str(server.pid), "--json"]).check().output)
    top, *children = stats["processes"]
    worker, outsider = sorted(children, key=lambda child: child["pool"] is None)
    assert top["pid"] == server.pid == worker["parent_pid"] == outsider["parent_pid"]
    assert top["command"].endswith(HOSTILE.replace("\udcff", "\ufffd") + " ...")
    pool = top["pool"]
    small = pool["live_bytes"] - 16 * MIB  # The interpreter's own objects.
    assert 2 * MIB < small < 12 * MIB
    assert 60 * MIB < pool["cached_bytes"] < 68 * MIB
    assert pool["held_bytes"] == pool["live_bytes"] + pool["cached_bytes"] + pool["stranded_bytes"]
    assert 80 * MIB < pool["peak_live_bytes"] - small + MIB < 83 * MIB
    assert pool["limit_bytes"] == 1 << 30
    assert top["resident_bytes"] > 80 * MIB
    assert 48 * MIB < worker["pool"]["live_bytes"] - small + MIB < 51 * MIB
    assert outsider["problem"] == "not under tenure run"
    # The worker's first 16 MiB are the server's own pages.
    total = stats["total"]
    assert 48 * MIB < total["live_bytes"] < 51 * MIB + 2 * small
    assert total["held_bytes"] == sum(
        total[f"{part}_bytes"] for part in ("live", "cached", "stranded")
    )
    assert (
        112 * MIB
        < total["resident_bytes"]
        < top["resident_bytes"] + worker["resident_bytes"] - 16 * MIB
    )


def test_the_table_has_a_row_for_each_process_and_keeps_text_as_text(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path) as server:
        output = run([tenure, "stats", str(server.pid)]).check().output
    heads, top, _, _, total = output.splitlines()
    assert heads.split()[:4] == ["pid", "resident", "held", "live"]
    assert top.split()[0] == str(server.pid)
    assert total.split()[0] == "total"
    assert "</script>" in top
    assert "\x1b" not in output


def test_a_tree_without_a_pool_is_told_how_to_get_one(tenure: Path):
    with start(["sleep", "600"]) as sleeper:
        result = run([tenure, "stats", str(sleeper.pid)])
    assert (result.status, result.output) == (1, "")
    assert "start it with tenure run" in result.errors


@contextmanager
def converse(tenure: Path, *flags: str, before: Command = ()) -> Iterator[tuple[int, Callable]]:
    """A Python under Tenure, and a function that has it run a line."""
    loop = "import ctypes, os, sys\nfor line in sys.stdin: exec(line); print(flush=True)"
    with start([*before, tenure, "run", *flags, "--", sys.executable, "-S", "-c", loop]) as python:

        def tell(line: str) -> None:
            print(line, file=python.stdin, flush=True)
            assert python.stdout.readline() == "\n"

        tell("pass")
        yield python.pid, tell


def read_pool(tenure: Path, pid: int) -> dict:
    stats = json.loads(run([tenure, "stats", str(pid), "--json"]).check().output)
    return stats["processes"][-1]["pool"]


def find_counters(table: str) -> list[str]:
    """The segments of one page. The tree has a larger one, for its summary."""
    return [line for line in table.splitlines()[1:] if int(line.split()[3]) <= 4096]


def segments_of(pid: int) -> list[str]:
    lines = find_counters(Path("/proc/sysvipc/shm").read_text())
    return [line for line in lines if line.split()[4] == str(pid)]


def as_user(user: int, tenure: Path, pid: int) -> Result:
    """The command is opened first, since that user may not reach the build folder."""
    line = f"exec setpriv --reuid {user} /proc/self/fd/3 stats {pid} 3<$0"
    return run(["sh", "-c", line, tenure])


needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give its rights up")


@pytest.mark.parametrize("keep", ["0", "1s", "forever"])
def test_live_bytes_follow_warm_requests_and_frees(tenure: Path, keep: str):
    with converse(tenure, "--keep", keep) as (pid, tell):
        tell("for _ in range(8): blocks = [b'x' * (1 << 20) for _ in range(3)]; del blocks")
        before = read_pool(tenure, pid)
        tell("blocks = [b'x' * (1 << 20) for _ in range(3)]")
        during = read_pool(tenure, pid)
        tell("del blocks")
        after = read_pool(tenure, pid)
    assert during["live_bytes"] - before["live_bytes"] == pytest.approx(3 * MIB, rel=0.1)
    assert during["live_bytes"] - after["live_bytes"] == pytest.approx(3 * MIB, rel=0.1)
    assert during["allocation_count"] - before["allocation_count"] == 3


def test_refusals_are_counted(tenure: Path):
    with converse(tenure, "--limit", "64M") as (pid, tell):
        tell("for _ in range(3): assert ctypes.CDLL(None).malloc(1 << 30) == 0")
        assert read_pool(tenure, pid)["refusal_count"] == 3


@needs_root
def test_no_right_to_trace_is_needed_and_no_descriptor(tenure: Path):
    powerless = ["setpriv", "--bounding-set=-all"]
    with converse(tenure) as (pid, tell):
        tell("os.closerange(3, 1 << 16); assert ctypes.CDLL(None).prctl(4, 0, 0, 0, 0) == 0")
        assert run([*powerless, "cat", f"/proc/{pid}/maps"]).status != 0
        assert "MiB" in run([*powerless, tenure, "stats", str(pid)]).check().output


@needs_root
def test_only_the_user_of_a_process_may_read_it_also_after_a_change_of_user(tenure: Path):
    with converse(tenure) as (pid, tell):
        refused = as_user(4001, tenure, pid)
        assert refused.status == 1
        assert f"process {pid}: no permission" in refused.errors
        tell("os.setuid(4001)")
        as_user(4001, tenure, pid).check()
        assert as_user(4002, tenure, pid).status == 1


@needs_root
def test_root_reads_a_process_in_a_container(tenure: Path):
    container = ["unshare", "--ipc", "--pid", "--fork", "--kill-child"]
    if run([*container, "true"]).status != 0:
        pytest.skip("cannot make namespaces")
    with converse(tenure, "--limit", "1G", before=container) as (pid, _):
        assert read_pool(tenure, pid)["limit_bytes"] == 1 << 30


def test_exec_replaces_the_counters_and_a_kill_leaves_nothing(tenure: Path):
    with converse(tenure, "--quiet") as (pid, tell):
        tell("kept = b'x' * (32 << 20)")
        assert read_pool(tenure, pid)["live_bytes"] > 32 * MIB
        tell("os.execvp('sh', ['sh', '-c', 'echo; read line'])")
        assert read_pool(tenure, pid)["live_bytes"] < 4 * MIB
        assert len(segments_of(pid)) == 1
    assert segments_of(pid) == []


@needs_root
def test_the_next_process_removes_the_segment_of_one_killed_as_it_started(tenure: Path):
    if run(["unshare", "--ipc", "true"]).status != 0:
        pytest.skip("cannot make namespaces")
    # What a kill between making the segment and marking it leaves, and then a child.
    script = (
        "import ctypes, os\n"
        "assert ctypes.CDLL(None).shmget(0x746E0000, 3840, 0o3600) >= 0\n"
        "os.fork() and os.wait() and print(open('/proc/sysvipc/shm').read(), end='')"
    )
    command = ["unshare", "--ipc", tenure, "run", "--quiet", "--", sys.executable, "-Sc", script]
    segments = find_counters(run(command).check().output)
    assert [line.split()[2] for line in segments] == ["1600"]


# Writes a block as another release would, by the offsets that all releases share.
OTHER_RELEASE = """
import ctypes, struct, sys
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
segment = libc.shmget(0, 8192, 0o600)
block = (ctypes.c_char * 8192).from_address(libc.shmat(segment, None, 0))
libc.shmctl(segment, 0, None)
struct.pack_into("8sI", block, 0, b"tnure-ct", int(sys.argv[1]))
struct.pack_into("16s9Q", block, 128, b"host", 500, 7, 900, 100, 600, 1000, 2000, 0, 3)
block[3840:] = b"x" * (8192 - 3840)
print(flush=True)
input()
"""


def test_a_longer_block_of_a_later_release_is_read_and_another_version_is_named(tenure: Path):
    with start([sys.executable, "-Sc", OTHER_RELEASE, "1"]) as later:
        later.stdout.readline()
        assert list(read_pool(tenure, later.pid).values()) == [
            *(900, 500, 300, 100),
            *(1000, 600, 7, 0, 3, 2000),
        ]
    with start([sys.executable, "-Sc", OTHER_RELEASE, "2"]) as unknown:
        unknown.stdout.readline()
        assert "of version 2" in run([tenure, "stats", str(unknown.pid)]).errors


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ([], 2, "one process id"),
        (["12x"], 2, "not a process id"),
        (["0"], 2, "not a process id"),
        (["99999999999999999999999"], 2, "not a process id"),
        (["2147483647"], 1, "no running process"),
    ],
)
def test_bad_ids_are_refused(tenure: Path, arguments: list[str], status: int, complaint: str):
    result = run([tenure, "stats", *arguments])
    assert result.status == status
    assert complaint in result.errors
