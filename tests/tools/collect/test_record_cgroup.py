"""What a recording says of its cgroup, for which a folder of files stands in."""

import os
import signal
from pathlib import Path

import pytest
from launching import start, wait_until
from recordings import Recorder

MIB = 1 << 20
VERSIONS = [
    ("memory.max", "memory.current", "memory.events", "oom 9\noom_kill {}\noom_group_kill 7\n"),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "memory.oom_control",
        "oom_kill_disable 0\nunder_oom 0\noom_kill {}\n",
    ),
]


def show(folder: Path, version: tuple[str, ...], used: int, kills: int) -> None:
    limit, usage, events, form = version
    texts = {
        "memory.stat": f"inactive_file {10 * MIB}\n",
        limit: 512 * MIB,
        usage: used + 10 * MIB,
        events: form.format(kills),
    }
    for name, text in texts.items():
        (folder / "next").write_text(str(text))
        (folder / "next").replace(folder / name)


@pytest.mark.parametrize("version", VERSIONS, ids=["v2", "v1"])
def test_use_is_followed_and_a_kill_comes_before_the_end(
    recorder: Recorder, tmp_path: Path, version: tuple[str, ...]
):
    show(tmp_path, version, 100 * MIB, kills=3)
    command = recorder.command(recorder.program("record_subject"), "waits")
    with start(command, {"TENURE_CGROUP": "."}, tmp_path) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: bool(recorder.read().all("cgroup")), "the cgroup is read")
        with recorder.collector_stopped():
            show(tmp_path, version, 511 * MIB, kills=4)
            process.kill()
            process.wait()
    recording = recorder.read()
    first, *_, last = recording.all("cgroup")
    assert (first.limit, first.used, first.kills) == (512 * MIB, 100 * MIB, 0)
    assert (last.used, last.kills) == (511 * MIB, 1)
    assert recording.records.index(last) < recording.records.index(recording.one("end"))


def test_thinning_keeps_the_victim_of_the_latest_kill(recorder: Recorder, tmp_path: Path):
    show(tmp_path, VERSIONS[0], 100 * MIB, kills=0)
    script = (
        'exec 3<&0; "$0" on_demand <&3 & echo $!; wait; "$0" leak_much; "$0" leak_while_churning'
    )
    command = recorder.command(
        "sh", "-c", script, recorder.program("record_subject"), flags="--record-max 64K"
    )
    with start(command, {"TENURE_CGROUP": tmp_path}) as process:
        victim = int(min(process.stdout.readline(), process.stdout.readline()))
        print(7, file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"
        show(tmp_path, VERSIONS[0], 100 * MIB, kills=1)
        os.kill(victim, signal.SIGKILL)
        process.communicate()
    recording = recorder.read()
    assert recording.info.dropped > 0
    number = recording.all("process", pid=victim)[-1].process
    assert [block.size for block in recording.live(number)] == [100007]
    assert recording.all("cgroup")[-1].kills == 1
