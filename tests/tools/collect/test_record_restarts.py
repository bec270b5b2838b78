"""The command that follows a recorded run: a restart, or a report."""

import os
import signal
import struct
import time
from pathlib import Path

import pytest
from launching import run, start, wait_until
from recordings import HEADER_START_NS, Recorder, on_small_disk


def test_a_restart_keeps_every_earlier_recording(recorder: Recorder):
    for command in ("true", "false", "echo"):
        recorder.run(command)
    assert recorder.run("no-such-command").status == 127
    recordings = [*recorder.earlier(), recorder.read()]
    assert [each.one("process").command for each in recordings] == ["true", "false", "echo"]
    assert [each.info.warning for each in recordings] == [""] * 3


def test_a_recording_whose_command_runs_is_refused_also_after_thinning(recorder: Recorder):
    program = recorder.program("record_subject")
    with recorder.start(program, "on_demand", flags="--record-max 64K") as process:
        print(10000, file=process.stdin, flush=True)
        process.stdout.readline()
        assert recorder.read().info.dropped > 0
        result = recorder.run("true")
        assert result.status == 125
        assert "another program is being recorded there" in result.errors
        process.communicate()
    assert recorder.earlier() == []


def test_a_worker_that_outlives_its_command_goes_on_in_the_earlier_recording(recorder: Recorder):
    script = 'exec 3<&0; "$0" on_demand <&3 &'
    program = recorder.program("record_subject")
    with recorder.start("sh", "-c", script, program, flags="--record-max 64K") as process:
        process.wait()
        recorder.run("true").check()
        process.communicate("10000\n")
    assert recorder.read().one("process").command == "true"
    (earlier,) = recorder.earlier()
    assert earlier.info.dropped > 0
    assert len(earlier.all("allocate", size=110000)) == 1


def has_waiter(path: Path) -> bool:
    lines = Path("/proc/locks").read_text().splitlines()
    return any("->" in line and f":{path.stat().st_ino} " in line for line in lines)


def test_the_next_commands_wait_for_a_recorder_that_lags(recorder: Recorder, tenure: Path):
    for command in ([tenure, "report", recorder.path, "--json"], recorder.command("true")):
        with recorder.start(recorder.program("record_subject"), "waits") as program:
            collector = recorder.find_collector()
            os.kill(collector, signal.SIGSTOP)
            program.kill()
            program.wait()
        with start(command) as following:
            try:
                wait_until(
                    lambda: following.poll() is not None or has_waiter(recorder.path),
                    "the command waits",
                )
            finally:
                os.kill(collector, signal.SIGCONT)
            _, errors = following.communicate()
        assert (following.returncode, errors) == (0, "")


def test_killed_programs_are_complete_at_once(recorder: Recorder, tenure: Path):
    command = recorder.command(recorder.program("record_subject"), "dies_with_a_child")
    script = """for round in $(seq 10); do
        "$@"; "$@"; "$TENURE" report "$FILE" --json
    done 2>/dev/null"""
    result = run(["sh", "-c", script, "sh", *command], {"TENURE": tenure, "FILE": recorder.path})
    assert result.output.count('"complete": true') == 10
    assert [len(each.all("allocate")) for each in recorder.earlier()] == [2] * 19


def test_a_crash_loop_keeps_the_long_run_and_leaves_the_disk_room(
    recorder: Recorder, tmp_path: Path
):
    script = """"$@" sleep 3; cp run.tenure run.tenure.mine
    for round in $(seq 30); do "$@" true; done
    for file in run.tenure.2*; do "$DUMP" "$file"; done; ls"""
    command = on_small_disk(
        tmp_path, f"{60 * os.sysconf('SC_PAGESIZE')}", script, recorder.command()
    )
    result = run(command, {"DUMP": recorder.program("record_dump")}).check()
    assert result.output.count('"command": "sleep ..."') == 1
    assert 5 <= result.output.count('"command": "true"') < 20
    assert "run.tenure.mine" in result.output
    assert result.notes
    assert all("removed the earlier recording" in note for note in result.notes)


def test_the_longest_run_stays_however_old_it_is(recorder: Recorder):
    recorder.run("true").check()
    recording = bytearray(recorder.path.read_bytes())

    def plant(start: int, seconds: int) -> Path:
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start))
        path = recorder.path.with_name(f"run.tenure.{stamp}.000000Z")
        struct.pack_into("<Q", recording, HEADER_START_NS, start * 10**9)
        path.write_bytes(recording)
        os.utime(path, (start + seconds,) * 2)
        return path

    now = int(time.time())
    longest = plant(now - 10**7, 3600)
    crashes = [plant(now - 10 * age, 5) for age in range(1, 1002)]
    recorder.run("true").check()
    assert longest.exists()
    assert [path.exists() for path in crashes] == [True] * 998 + [False] * 3


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ("mount --bind run.tenure run.tenure", "Device or resource busy"),
        ("chmod a-w .", "Permission denied"),
    ],
)
def test_a_file_that_cannot_be_replaced_is_refused_and_left_alone(
    recorder: Recorder, tmp_path: Path, obstacle: str, cause: str, is_first: bool
):
    script = f"""{"touch run.tenure" if is_first else '"$@" true'}; before=$(cksum *); {obstacle}
    setpriv --bounding-set -dac_override "$@" echo ran; echo $?; test "$before" = "$(cksum *)"
    """
    result = run(on_small_disk(tmp_path, "1m", script, recorder.command())).check()
    assert result.output == "125\n"
    assert cause in result.errors
    assert "mount the folder" in result.errors


def test_a_copy_that_has_the_name_for_an_earlier_recording_is_not_replaced(recorder: Recorder):
    recorder.run("true").check()
    recorder.run("true").check()
    (earlier,) = recorder.path.parent.glob("*Z")
    recorder.path.write_bytes(earlier.read_bytes()[:-1])
    result = recorder.run("echo", "ran")
    assert (result.status, result.output) == (125, "")
    assert "File exists" in result.errors
    assert earlier.stat().st_size == recorder.path.stat().st_size + 1
