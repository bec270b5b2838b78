"""`tenure top`."""

import os
import pty
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from launching import run, start
from watching import LEAK_LINE, SHOWN, serve


def test_off_a_terminal_it_prints_one_plain_frame_with_the_lines(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path, "--record", "run.tnr", "--limit", "256M") as service:
        service.ask("leak(400)")
        output = run([tenure, "top", str(service.process.pid)]).check().output
    assert "\x1b" not in output
    lines = output.splitlines()
    pid, _, _, change, *_, share, refused = lines[1].split()[:10]
    assert (int(pid), change, refused) == (service.process.pid, "-", "0")
    assert 20 <= int(share.rstrip("%")) <= 25
    for heading in "Fastest-growing lines", "Largest lines":
        assert lines[lines.index(heading) + 1].endswith(f"{SHOWN}:{LEAK_LINE} in leak")
    assert lines[lines.index("Largest lines") + 1].split()[:2] == ["50", "MiB"]


def test_without_a_recording_it_shows_the_change_until_the_program_ends(
    tenure: Path, tmp_path: Path
):
    with serve(tenure, tmp_path) as service:
        flags = ["--interval", "100ms", "--count", "100000", str(service.process.pid)]
        with start([tenure, "top", *flags]) as top:
            assert any("tenure run --record" in line for line in top.stdout)
            service.ask("[grow() for _ in range(4)]")
            assert any(" +3" in line and line.split()[4] == "MiB" for line in top.stdout)
            service.process.communicate()
            top.communicate()
    assert top.returncode == 0


def test_with_no_id_it_finds_every_pool(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path) as service:
        worker = service.ask("fork()")
        service.ask(f"os.kill({worker}, 0), time.sleep(0.1)")
        with start([tenure, "top", "--count", "100000", "--interval", "100ms"]) as top:
            pids = (line.split()[:1] for line in top.stdout)
            assert [str(service.process.pid)] in pids
            assert [worker] in pids


def test_on_a_terminal_frames_replace_each_other_and_fit(tenure: Path, tmp_path: Path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (20, 80))
    with serve(tenure, tmp_path) as service:
        service.ask("[fork() for _ in range(20)]")
        flags = ["--count", "2", "--interval", "100ms", str(service.process.pid)]
        with subprocess.Popen([tenure, "top", *flags], stdout=theirs):
            os.close(theirs)
            output = b""
            with suppress(OSError):
                while True:
                    output += os.read(ours, 4096)
    os.close(ours)
    _, first, second = output.split(b"\x1b[H")
    assert first.count(b"\n") == second.count(b"\n") < 20
    assert b"(13 more processes do not fit)" in second


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["1", "2"], 2, "at most one"),
        (["x"], 2, "not a process id"),
        (["--interval", "0"], 2, "from 100ms to 1h"),
        (["--count", "0"], 2, "not a count"),
        (["2147483647"], 1, "no running process"),
    ],
)
def test_bad_arguments_are_refused(tenure: Path, arguments: list[str], status: int, complaint: str):
    result = run([tenure, "top", *arguments])
    assert result.status == status
    assert complaint in result.errors
