"""LD_PRELOAD and TENURE_RECORD, with no `tenure run`."""

import json
import os
import shutil
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from launching import Build, Command, Result, run, start, wait_until
from recordings import HEADER_START_NS, Recorder, Recording, on_small_disk

CONTAINER = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
WORKERS = """
import os, subprocess
for size in (100001, 100002):
    if os.fork() == 0:
        kept = bytes(size - 33)
        os._exit(0)
    os.wait()
subprocess.run(["true"])
try:
    os.wait()
except ChildProcessError:
    print("no child")
"""


@dataclass(frozen=True)
class Preloader:
    build: Build
    directory: Path

    @property
    def subject(self) -> Path:
        return self.build.folder / "tests/tools/collect/record_subject"

    def command(self, *command: str | Path, **settings: object) -> Command:
        settings = {"RECORD": self.directory, "QUIET": 1, **settings}
        variables = [f"TENURE_{name}={value}" for name, value in settings.items()]
        return ["env", f"LD_PRELOAD={self.build.preload}", *variables, *command]

    def run(self, *command: str | Path, **settings: object) -> Result:
        return run(self.command(*command, **settings)).check()

    def recorders(self) -> list[Recorder]:
        return [Recorder(self.build, path) for path in sorted(self.directory.iterdir())]

    def read(self) -> Recording:
        (recorder,) = self.recorders()
        return recorder.read()

    def report(self, *flags: str) -> Result:
        return run(self.command(self.build.folder / "bin/tenure", "report", self.directory, *flags))


@pytest.fixture
def preloader(build_dir: Path, tmp_path: Path) -> Preloader:
    return Preloader(Build(build_dir), tmp_path / "new" / "recordings")


@pytest.fixture
def container() -> Command:
    if run([*CONTAINER, "true"]).status != 0:
        pytest.skip("needs the right to make namespaces")
    return CONTAINER


@pytest.fixture
def public_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def test_workers_that_come_and_go_are_in_one_recording(preloader: Preloader):
    result = preloader.run(sys.executable, "-S", "-c", WORKERS)
    assert (result.output, result.errors) == ("no child\n", "")
    recording = preloader.read()
    assert recording.info.warning == ""
    assert [recording.one("allocate", size=size).process for size in (100001, 100002)] == [1, 2]
    assert recording.all("process")[-1].command == "true"


def test_the_program_gets_no_thread_descriptor_or_child(preloader: Preloader):
    command = (preloader.subject, "surroundings")
    assert preloader.run(*command).output == run(command).check().output
    assert preloader.read().one("allocate", size=100001)


def test_closed_standard_streams_do_no_harm(preloader: Preloader):
    run(
        [
            "sh",
            "-c",
            'exec "$@" <&- >&- 2>&-',
            "sh",
            *preloader.command(preloader.subject, "stacks"),
        ]
    ).check()
    assert len(preloader.read().all("allocate")) == 2


def test_a_subreaper_gets_no_child(preloader: Preloader):
    become = (
        "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execvp('env', sys.argv[1:])"
    )
    run(
        [sys.executable, "-c", become, *preloader.command(preloader.subject, "surroundings")]
    ).check()
    assert preloader.read().info.warning == ""


def test_process_1_without_privileges_on_a_read_only_root(
    preloader: Preloader, container: Command, public_folder: Path
):
    for source, name in (
        (preloader.build.preload, "lib/libtenure-preload.so"),
        (preloader.build.folder / "bin/tenure", "bin/tenure"),
        (preloader.subject, "bin/subject"),
    ):
        (public_folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, public_folder / name)
    volume = public_folder / "volume"
    volume.mkdir()
    os.chown(volume, 65534, 65534)
    seal = f"""mount --bind {volume} {volume} && mount -o remount,bind,ro / &&
        for each in /tmp /dev/shm; do mount -o remount,bind,ro $each 2>&-; done; exec "$@" """
    command = Preloader(Build(public_folder), volume).command(
        public_folder / "bin/subject", "surroundings"
    )
    result = run([*container, "sh", "-c", seal, "sh", *NOBODY, *command], cwd=Path("/")).check()
    assert result.errors == ""
    recording = Preloader(preloader.build, volume).read()
    assert (recording.info.warning, recording.one("allocate", size=100001).thread) == ("", 1)


def test_a_health_check_starts_nothing_and_a_killed_container_leaves_its_recording(
    preloader: Preloader, container: Command
):
    with start([*container, *preloader.command(preloader.subject, "waits")]) as outer:
        assert outer.stdout.readline() == "ready\n"
        first = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        enter = ["nsenter", "--target", first, "--pid", "--mount"]
        assert run([*enter, *preloader.command("sh", "-c", "ls /; true")]).check().errors == ""
        assert "still running" in preloader.report().check().errors
        os.kill(int(first), signal.SIGKILL)
        outer.wait()
    recording = preloader.read()
    assert "its recorder was killed" in recording.info.warning
    assert recording.one("allocate", size=8 << 20)


def test_restarts_and_neighbours_share_a_directory_and_the_running_one_is_reported(
    preloader: Preloader,
):
    preloader.run("true")
    with start(preloader.command(preloader.subject, "waits")) as process:
        assert process.stdout.readline() == "ready\n"
        preloader.run("true")
        first, running, last = preloader.recorders()
        wait_until(lambda: str(running.path) + "," in preloader.report().errors, "others end")
        result = preloader.report("--json").check()
        assert json.loads(result.output)["processes"][0]["pid"] == process.pid
        assert f"3 recordings; the one before is {last.path}" in result.errors
        process.communicate("\n")
    assert first.read().info.warning == ""


def test_a_crash_loop_stays_within_the_bound_and_spares_other_files(preloader: Preloader):
    preloader.run(preloader.subject, "leak_much", RECORD_MAX="64K")
    (model,) = preloader.directory.iterdir()
    data = model.read_bytes().ljust(64 << 10)

    def plant(day: int, seconds: int) -> Path:
        start_s = day * 86400
        path = preloader.directory / f"run.197001{day + 1:02}T000000.000000Z.tenure"
        stamp = (start_s * 10**9).to_bytes(8, "little")
        path.write_bytes(data[:HEADER_START_NS] + stamp + data[HEADER_START_NS + 8 :])
        os.utime(path, (start_s + seconds, start_s + seconds))
        return path

    long_run = plant(0, 80000)
    crashes = [plant(day, 1) for day in range(1, 21)]
    draft = Path(f"{long_run}.draft-0")
    own = preloader.directory / "run.mine.tenure"
    for path in (draft, own):
        path.write_bytes(data)
    result = preloader.run("true", RECORD_MAX="64K")
    left = [path for path in crashes if path.exists()]
    assert 1 <= len(left) <= 3
    assert len(result.notes) == len(crashes) - len(left)
    assert [path.exists() for path in (long_run, model, own, draft)] == [True, True, True, False]


def test_a_dead_recorder_makes_the_report_doubt(preloader: Preloader):
    with start(preloader.command(preloader.subject, "on_demand")) as process:
        assert process.stdout.readline() == "ready\n"
        assert json.loads(preloader.report("--json").output)["reason"] != "incomplete"
        os.kill(preloader.recorders()[0].find_collector(), signal.SIGKILL)
        assert process.communicate("150000\n") == ("ready\n", "")
    report = json.loads(preloader.report("--json").output)
    assert (report["outcome"], report["reason"]) == ("cannot_tell", "incomplete")


def test_a_full_disk_costs_one_line_and_leaves_no_file(preloader: Preloader, tmp_path: Path):
    script = 'cat /dev/zero >filler 2>&-; "$@" && ls'
    command = preloader.command("sh", "-c", "env echo ran", RECORD=".")
    result = run(on_small_disk(tmp_path, "300k", script, command)).check()
    assert result.output == "ran\nfiller\n"
    assert result.notes == [
        "tenure: cannot record in '.': the disk is full; the program runs without a recording"
    ]


BAD_SETTINGS = [
    ({"RECORD": "/proc/sys/tenure"}, 125, "cannot record in '/proc/sys/tenure'"),
    ({"RECORD": "/etc/passwd"}, 125, "Not a directory"),
    ({"RECROD": "x"}, 2, "TENURE_RECROD: there is no such setting (did you mean TENURE_RECORD?)"),
    ({"METRICS_PORT": "9000"}, 2, "did you mean TENURE_METRICS?"),
    ({"\x1b[2J": "1"}, 2, "TENURE_\\x1b[2J: there is no such setting"),
    ({"LIMIT": "lots"}, 2, "TENURE_LIMIT"),
    ({"RECORD_MAX": "1K"}, 2, "the least is 64 KiB"),
    ({"METRICS": "nowhere"}, 2, "TENURE_METRICS 'nowhere'"),
    ({"SOFT_SIGNAL": "HUP"}, 2, "there is no soft limit"),
]


@pytest.mark.parametrize(("settings", "status", "complaint"), BAD_SETTINGS)
def test_a_bad_setting_costs_one_line_and_stops_only_tenure_run(
    preloader: Preloader, settings: dict[str, str], status: int, complaint: str
):
    result = preloader.run("sh", "-c", "env true; env echo ran", **settings)
    assert (result.output, result.errors.count("\n")) == ("ran\n", 1)
    assert complaint in result.errors
    result = run(preloader.command(*preloader.build.tenure_run("echo", "ran"), **settings))
    assert (result.status, result.output, result.errors.count("\n")) == (status, "", 1)
    assert complaint in result.errors


def test_the_variables_of_a_kubernetes_service_are_no_settings(preloader: Preloader):
    links = {"SERVICE_HOST": "a", "METRICS_PORT": "tcp://a:1", "PORT_1_TCP_ADDR": "a"}
    assert preloader.run(*preloader.build.tenure_run("true"), **links).errors == ""
    assert preloader.read().one("process").command == "true"


def test_a_library_without_its_command_says_so(preloader: Preloader, tmp_path: Path):
    (tmp_path / "lib").mkdir()
    shutil.copy(preloader.build.preload, tmp_path / "lib")
    (note,) = Preloader(Build(tmp_path), tmp_path).run("sh", "-c", "env true; true").notes
    assert "install the command too" in note


def test_metrics_need_no_recording_and_a_port_in_use_does_not_stop_one(preloader: Preloader):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        (note,) = preloader.run("true", METRICS=port).notes
    assert "in use" in note
    assert preloader.read().info.warning == ""
    with start(preloader.command(preloader.subject, "waits", METRICS=port, RECORD="")) as process:
        assert process.stdout.readline() == "ready\n"
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            assert "\ntenure_processes 1\n" in connection.makefile().read()
        process.communicate("\n")


def test_a_directory_without_recordings_is_refused(preloader: Preloader):
    preloader.directory.mkdir(parents=True)
    result = preloader.report()
    assert (result.status, "holds no recording" in result.errors) == (1, True)
