"""`tenure stats`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen

import pytest
from launching import MIB, run, start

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


def test_a_process_that_may_not_be_read_is_named(tenure: Path, tmp_path: Path):
    if os.getuid() != 0:
        pytest.skip("needs root, to give its rights up")
    with serve(tenure, tmp_path) as server:
        result = run(["setpriv", "--bounding-set=-all", tenure, "stats", str(server.pid)])
    assert result.status == 1
    assert f"process {server.pid}: no permission" in result.errors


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
