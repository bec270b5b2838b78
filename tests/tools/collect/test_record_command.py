"""What `tenure run --record` records."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from launching import MIB, run, start, wait_until
from recordings import HEADER_STEP_NS, Recorder


def test_the_whole_malloc_family_is_recorded(recorder: Recorder):
    recording = recorder.subject("family")
    sizes = [block.size for block in recording.all("allocate")]
    assert sizes[:6] == [100001, 100002, 100003, 5000004, 100005, 100006]
    # The block whose realloc was refused is live again, with its usable size.
    usable = 100006 + -100006 % os.sysconf("SC_PAGESIZE")
    assert sorted(block.size for block in recording.live()) == [100002, usable, 5000004]
    assert recording.all("sample")[-1].live == 100002 + 100006 + 5000004
    assert recording.one("end").ending == "exited"


def test_native_frames_lead_to_functions(recorder: Recorder):
    recording = recorder.subject("stacks")
    program = recorder.program("record_subject")

    def functions(size: int) -> list[str]:
        calls = [
            hex(frame.address - 1) for frame in recording.frames(size) if frame.file == str(program)
        ]
        return run(["addr2line", "-f", "-e", program, *calls]).check().output.splitlines()[::2]

    assert functions(100001) == ["inner_function", "outer_function", "stacks", "main", "_start"]
    assert functions(100002) == ["on_signal", "outer_function", "stacks", "main", "_start"]
    innermost = recording.frames(100001)[0]
    assert innermost.file == str(program)
    assert f"Build ID: {innermost.build_id}\n" in run(["readelf", "-n", program]).output


def test_a_library_in_the_place_of_an_unloaded_one_has_its_own_name(
    recorder: Recorder, tmp_path: Path
):
    for name in ("a.so", "b.so"):
        shutil.copy(recorder.program("librecord_plugin.so"), tmp_path / name)
    recording = recorder.record(recorder.program("record_subject"), "plugins", "./a.so", "./b.so")
    assert Path(recording.frames(100001)[0].file) == tmp_path / "a.so"
    assert Path(recording.frames(100002)[0].file) == tmp_path / "b.so"


@pytest.mark.parametrize("flags", ["", "--check"])
def test_threads_and_forks_lose_no_event(recorder: Recorder, flags: str):
    recording = recorder.subject("threads", flags)
    blocks = recording.all("allocate", process=0)
    assert len(blocks) == len(recording.all("free", process=0)) == 8000
    assert len({block.thread for block in blocks}) == 4
    assert recording.live() == []
    children = recording.all("process", origin="forked", parent=0)
    assert len(children) == 10
    for number, child in enumerate(children):
        block = recording.one("allocate", process=child.process)
        assert (block.size, block.thread) == (200000 + number, child.pid)


def test_a_child_made_by_a_raw_clone_is_its_own_process(recorder: Recorder):
    recording = recorder.subject("raw_clone")
    assert [recording.one("allocate", size=size).process for size in (100001, 100002)] == [0, 1]


def test_exec_starts_a_new_process(recorder: Recorder):
    program = recorder.program("record_subject")
    recording = recorder.record("sh", "-c", f"exec '{program}' stacks")
    shell, successor = recording.all("process")
    assert (successor.pid, successor.origin) == (shell.pid, "executed")
    assert successor.command == f"{program} ..."
    assert [end.ending for end in recording.all("end")] == ["replaced", "exited"]


def test_a_daemon_is_followed_after_its_starter_has_gone(recorder: Recorder):
    recorder.run(recorder.program("record_subject"), "daemonizes").check()
    assert recorder.read_when_complete().one("allocate", size=100001).process == 1


def test_a_process_that_starts_long_after_the_others_is_recorded(
    recorder: Recorder, tmp_path: Path
):
    # The shell is out of the recorder's reach, as a static program is.
    late = 'sleep 3; LD_PRELOAD="$KEPT" exec "$0" stacks'
    script = 'KEPT="$LD_PRELOAD" LD_PRELOAD= setsid -f sh -c "$0" "$1" <&- >&- 2>&-'
    recorder.run("sh", "-c", script, late, recorder.program("record_subject")).check()
    wait_until(lambda: "still running" not in recorder.read().info.warning, "the tree has ended")
    assert len(recorder.read().all("allocate", size=100001)) == 1


@pytest.mark.parametrize("script", ["exec env -i sleep 3", "env -i sleep 3; :"])
def test_a_process_out_of_reach_is_named_as_missing(recorder: Recorder, script: str):
    recorder.run("sh", "-c", script).check()
    report = recorder.report()
    assert not report["complete"]
    assert any("(sleep ...) was not recorded: it was static" in note for note in report["notes"])


STARTER = """import ctypes, os, subprocess, sys
from contextlib import suppress
libc, program = ctypes.CDLL(None), sys.argv[1]
name, path = os.path.basename(program), program.encode()
arguments, variables = (ctypes.c_char_p * 2)(path), ctypes.c_void_p.in_dll(libc, "environ")
os.environ["PATH"] = os.path.dirname(program)
with suppress(OSError):
    """
STARTS = [
    "os.execv(program, [name])",
    "os.execve(program, [name], os.environ)",
    "os.execve(os.open(program, os.O_RDONLY), [name], os.environ)",
    "libc.execvp(name.encode(), arguments)",
    "libc.execvpe(name.encode(), arguments, variables)",
    "libc.execl(path, path, None)",
    "libc.execle(path, path, None, variables)",
    "libc.execlp(name.encode(), path, None)",
    "os.waitpid(os.posix_spawn(program, [name], os.environ), 0)",
    "os.waitpid(os.posix_spawnp(name, [name], os.environ), 0)",
    "subprocess.run([name])",
    "os.system(program)",
    "libc.popen(path, b'w'); os.wait()",
]


@pytest.mark.parametrize("call", STARTS)
def test_a_brief_program_is_a_gap_only_if_it_is_out_of_reach(recorder: Recorder, call: str):
    recorder.run(sys.executable, "-S", "-c", STARTER + call, "/bin/true").check()
    report = recorder.report()
    assert report["complete"]
    assert report["processes"][-1]["command"].endswith("true")
    cleared = f"del os.environ['LD_PRELOAD']; {call}"
    recorder.run(sys.executable, "-S", "-c", STARTER + cleared, "/bin/true").check()
    assert not recorder.report()["complete"]


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("env -i /bin/true; :", "true"),
        ("exec env -u TENURE_PRIVATE_COLLECTOR true", "true"),
        ('"$0" >/dev/null; :', "launcher_static_worker"),
        ("unshare --net true; :", "true"),
    ],
)
def test_a_brief_program_out_of_reach_is_named(recorder: Recorder, script: str, name: str):
    if "unshare" in script and run(["unshare", "--net", "true"]).status != 0:
        pytest.skip("needs the right to make namespaces")
    recorder.run("sh", "-c", script, recorder.build.program("static_worker")).check()
    report = recorder.report()
    assert not report["complete"]
    assert any(f"started a program that was not recorded: {name} " in n for n in report["notes"])


def test_pythons_search_for_a_library_is_no_gap(recorder: Recorder):
    recorder.run(
        sys.executable, "-c", "import ctypes.util as u; assert u.find_library('m')"
    ).check()
    assert recorder.report()["complete"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_failed_starts_and_early_deaths_are_no_gaps(recorder: Recorder, shell: str):
    broken = recorder.path.with_name("broken")
    broken.write_bytes(Path("/bin/true").read_bytes().replace(b"libc.so.6", b"libx.so.6"))
    broken.chmod(0o755)
    script = """env -i no-such-program; env -i /etc/passwd; ./broken
    for i in $(seq 50); do sleep 9 & kill -9 $!; (echo $i | cat | wc -l); done; wait"""
    recorder.run(shell, "-c", script).check()
    assert recorder.report()["complete"]


def test_more_workers_than_descriptors_are_all_recorded(recorder: Recorder):
    command = recorder.command(recorder.program("record_subject"), "many_workers")
    with start(["sh", "-c", 'ulimit -n 16; exec "$@"', "sh", *command]) as process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: len(recorder.read().all("allocate")) == 200, "all have allocated")
        assert process.communicate("\n") == ("", "")
    report = recorder.report()
    assert (report["complete"], len(report["processes"])) == (True, 101)
    assert report["memory"]["peak_live_bytes"] == 100 * MIB + 100 * 100001


def test_the_program_gets_no_thread_descriptor_or_child(recorder: Recorder):
    command = (recorder.program("record_subject"), "surroundings")
    assert recorder.run(*command).check().output == run(command).check().output


def test_the_first_process_of_a_container_gets_no_child(recorder: Recorder):
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    if run([*container, "true"]).status != 0:
        pytest.skip("needs the right to make namespaces")
    run([*container, *recorder.command(recorder.program("record_subject"), "surroundings")]).check()
    recording = recorder.read()
    assert recording.info.warning == ""
    assert recording.one("allocate", size=100001).thread == 1


def test_closed_standard_streams_do_no_harm(recorder: Recorder):
    command = recorder.command(recorder.program("record_subject"), "stacks")
    run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *command]).check()
    assert len(recorder.read().all("allocate")) == 2


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_the_last_event_before_a_sudden_death_is_saved(recorder: Recorder, number: int):
    result = recorder.run(recorder.program("record_subject"), "killed", str(int(number)))
    assert result.status == -number
    recording = recorder.read_when_complete()
    assert [block.size for block in recording.live()] == [100001]
    assert recording.one("end").ending == "vanished"


def test_an_idle_program_is_sampled_and_can_be_read_meanwhile(recorder: Recorder):
    with recorder.start(recorder.program("record_subject"), "waits"):
        wait_until(
            lambda: any(each.resident > 8 * MIB for each in recorder.read().all("sample")),
            "a sample shows the block",
        )
        recording = recorder.read()
        assert "still running" in recording.info.warning
        assert recording.all("sample")[-1].live == 8 * MIB
        assert recording.all("end") == []


def test_small_objects_count_as_outside_and_untouched_blocks_do_not_hide_them(recorder: Recorder):
    recording = recorder.python("""
import os
untouched = bytes(1 << 30)
written = b"x" * (100 << 20)
small = [bytes([n % 251]) * 1000 for n in range(40000)]
os._exit(0)""")
    sample = recording.all("sample")[-1]
    assert 40e6 < sample.outside < 60e6
    assert sample.live > 1 << 30 > sample.resident


def test_samples_show_the_cache_going_back(recorder: Recorder):
    source = "bytearray(64 << 20); print('ready', flush=True); input()"
    with recorder.start(sys.executable, "-S", "-c", source, flags="--keep 500ms"):

        def has_gone_back() -> bool:
            recording = recorder.read()
            freed = recording.all("allocate", size=(64 << 20) + 1)
            return any(
                sample.held < 8 * MIB and sample.time_ns > block.time_ns
                for block in freed
                for sample in recording.all("sample")
            )

        wait_until(has_gone_back, "a sample shows an empty pool")


def test_record_max_bounds_the_file_and_keeps_the_live_set(recorder: Recorder, tmp_path: Path):
    recording = recorder.subject("leak_while_churning", "--record-max 64K")
    assert [path.stat().st_size <= 64 << 10 for path in tmp_path.iterdir()] == [True]
    assert recording.info.dropped + len(recording.all("allocate")) == 100 + 100 * 300
    assert [block.size for block in recording.live()] == [100001] * 100
    assert len({block.stack for block in recording.live()}) == 1


def test_the_latest_events_are_kept_however_much_is_live(recorder: Recorder):
    recording = recorder.subject("leak_much", "--record-max 64K")
    assert recorder.path.stat().st_size <= 64 << 10
    blocks = recording.live()
    assert sum(block.count for block in blocks) == 20000
    assert all(block.size == 65536 * block.count for block in blocks)
    assert [block.count for block in blocks[-200:]] == [1] * 200
    owner = recorder.report()["end_owners"][0]
    assert (owner["bytes"], owner["count"]) == (20000 * 65536, 20000)
    assert any("were merged" in note for note in recorder.report()["notes"])


def test_a_step_of_thinning_is_never_given_as_zero(recorder: Recorder):
    recorder.subject("leak_while_churning", "--record-max 64K")
    with recorder.path.open("r+b") as file:
        file.seek(HEADER_STEP_NS)
        file.write((256).to_bytes(8, "little"))
    assert any("once every 0.001 ms" in note for note in recorder.report()["notes"])


def test_a_recording_is_thinned_at_128_mib_by_default(recorder: Recorder):
    if shutil.disk_usage(recorder.path.parent).free < 512 * MIB:
        pytest.skip("a third of the disk's room is the lower bound")
    # Long names of files fill a recording quickly: these take about 4 MiB a line of input.
    source = """
kept = []
while print("ready", flush=True) or input():
    for _ in range(4000):
        kept.append(compile("bytes(65536)", f"{len(kept):<1000}", "exec"))
        exec(kept[-1])"""
    sizes = []
    with recorder.start(sys.executable, "-S", "-c", source) as process:
        for _ in range(36):
            print("more", file=process.stdin, flush=True)
            process.stdout.readline()
            # A second run waits for the recorder to catch up before it is refused.
            assert recorder.run("true").status == 125
            sizes.append(recorder.path.stat().st_size)
        assert process.communicate("\n") == ("", "")
    assert 120 * MIB < max(sizes) <= 128 * MIB
    assert sizes[-1] < 96 * MIB
