"""Whatever goes wrong with the recording, the program goes on."""

import os
import signal
from pathlib import Path
from subprocess import Popen

import pytest
from launching import Result, run
from recordings import Recorder, Recording, on_small_disk


def assert_went_on(result: Result, complaint: str) -> None:
    assert result.check().output == "finished\n"
    (note,) = result.notes
    assert complaint in note


def test_a_recording_never_fills_the_disk(recorder: Recorder, tmp_path: Path):
    command = recorder.command(recorder.program("record_subject"), "leak_while_churning")
    script = '"$@" >/dev/null && stat -c %s run.tenure >&2 && "$DUMP" run.tenure'
    dump = {"DUMP": recorder.program("record_dump")}
    result = run(on_small_disk(tmp_path, "300k", script, command), dump).check()
    assert int(result.errors) <= 100 << 10
    recording = Recording(result.output)
    assert (recording.info.warning, len(recording.live())) == ("", 100)


def test_a_disk_that_others_fill_stops_the_recording_only(recorder: Recorder, tmp_path: Path):
    program = recorder.program("record_subject")
    fill = 'cat /dev/zero >filler 2>&-; exec "$0" leak_while_churning'
    script = '"$@" && "$DUMP" run.tenure'
    command = on_small_disk(tmp_path, "300k", script, recorder.command("sh", "-c", fill, program))
    result = run(command, {"DUMP": recorder.program("record_dump")}).check()
    assert "has stopped, and the program goes on: the disk is full" in result.notes[0]
    assert "the disk was full" in Recording(result.output.removeprefix("finished\n")).info.warning


def test_a_disk_that_is_full_at_the_start_does_not_stop_the_program(recorder: Recorder):
    full = Recorder(recorder.build, Path("/dev/full"))
    result = run(full.command(recorder.program("record_subject"), "leak_much"))
    assert_went_on(result, "the disk is full; the program runs without a recording")


def run_with_file_limit(recorder: Recorder, blocks: int) -> Result:
    command = recorder.command(recorder.program("record_subject"), "leak_much")
    return run(["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", *command])


@pytest.mark.parametrize("blocks", [0, 8])
def test_a_limit_on_file_sizes_kills_nothing(recorder: Recorder, blocks: int):
    assert_went_on(run_with_file_limit(recorder, blocks), "File too large")


def test_the_report_blames_the_limit_on_file_sizes(recorder: Recorder, tenure: Path):
    run_with_file_limit(recorder, 8).check()
    errors = run([tenure, "report", recorder.path]).errors
    assert "ulimit -f" in errors
    assert "static" not in errors


def test_a_recording_stays_within_the_limit_on_file_sizes(recorder: Recorder):
    assert run_with_file_limit(recorder, 256).check().errors == ""
    recording = recorder.read()
    assert recording.info.warning == ""
    assert sum(block.count for block in recording.live()) == 20000


def ask(process: Popen[str], count: int) -> None:
    print(count, file=process.stdin, flush=True)
    assert process.stdout.readline() == "ready\n"


def test_a_stuck_recorder_loses_nothing_that_fits_in_the_ring(recorder: Recorder):
    subject = recorder.program("record_subject")
    with recorder.start(subject, "on_demand") as process, recorder.collector_stopped():
        ask(process, 20000)
        process.stdin.close()
        assert process.wait() == 0
    report = recorder.report()
    assert report["complete"]
    assert len(recorder.read().all("allocate")) == 20001


def test_events_that_a_stuck_recorder_misses_are_owned_up_to(recorder: Recorder):
    with recorder.start(
        recorder.program("record_subject"), "on_demand", flags="--record-max 1M"
    ) as process:
        with recorder.collector_stopped():
            ask(process, 150000)
        recorder.report()
        ask(process, 7)
        process.communicate()
    report = recorder.report()
    assert not report["complete"]
    assert any(f"process {process.pid} dropped events" in note for note in report["notes"])
    assert recorder.read().frames(100007)[0].file == str(recorder.program("record_subject"))


def test_the_program_outlives_its_recorder(recorder: Recorder):
    with recorder.start(recorder.program("record_subject"), "waits") as process:
        os.kill(recorder.find_collector(), signal.SIGKILL)
        assert process.communicate("\n") == ("finished\n", "")
    assert process.returncode == 0
    assert "its recorder was killed" in recorder.read().info.warning


def test_any_other_file_is_left_alone(recorder: Recorder):
    recorder.path.write_text("print('my only copy')")
    result = recorder.run("echo", "ran")
    assert (result.status, result.output) == (125, "")
    assert "is not a recording" in result.errors
    assert recorder.path.read_text() == "print('my only copy')"


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        ("--record missing/run.tenure", 125, "No such file or directory"),
        ("--record /dev/stdout", 125, "not a regular file"),
        ("--record-max 1M", 2, "needs --record"),
        ("--record a --record-max lots", 2, "--record-max 'lots'"),
        ("--record a --record-max 1K", 2, "the least is 64 KiB"),
    ],
)
def test_bad_flags_stop_the_run(
    recorder: Recorder, tmp_path: Path, flags: str, status: int, complaint: str
):
    result = run(recorder.build.tenure_run("echo", "ran", flags=flags), cwd=tmp_path)
    assert (result.status, result.output) == (status, "")
    assert complaint in result.errors
    assert list(tmp_path.iterdir()) == []
