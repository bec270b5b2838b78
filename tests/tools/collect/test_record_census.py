"""The rest of a recorded tree's memory: mappings, stacks, copied pages and the kernel's sum."""

import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from launching import MIB, wait_until
from recordings import Recorder, Recording

PARTS = ("pool", "small", "mappings", "shared", "files", "stacks", "globals", "other")


def total(census: SimpleNamespace) -> int:
    return sum(getattr(census, part) for part in PARTS)


def last_round(recording: Recording) -> list[SimpleNamespace]:
    return recording.all("census", round=max((x.round for x in recording.all("census")), default=0))


def read_anonymous_share(pid: int) -> int:
    """Files are left out, since other tests share them."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(x.split()[1]) << 10 for x in lines if x.startswith(("Pss_Anon", "Pss_Shmem")))


OWNERS = """import mmap, os, sys, threading, ctypes
def fill(area, size): area.madvise(mmap.MADV_NOHUGEPAGE); area[:size] = b"x" * size; return area
first = fill(mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE), 3 << 20)
second = fill(mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE), 5 << 20)
shared = fill(mmap.mmap(-1, 16 << 20), 4 << 20)
fill(mmap.mmap(-1, 8 << 20, mmap.MAP_PRIVATE), 8 << 20).close()
grown = mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE)
grown.resize(6 << 20); fill(grown, 6 << 20)
with open(sys.executable, "rb") as file: code = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
batch = os.memfd_create("batch"); os.write(batch, b"x" * (7 << 20)); code.read()
untouched = mmap.mmap(batch, 0)
def sleep_deep(depth): return list(map(sleep_deep, [depth - 1])) if depth else wait()
def wait(): is_deep.set(); threading.Event().wait()
is_deep = threading.Event()
threading.Thread(target=sleep_deep, args=(300,), daemon=True).start()
blocks = [b"x" * (10 << 20) for _ in range(4)]; is_deep.wait()
os._exit(0)"""


@pytest.mark.parametrize(
    ("flags", "env", "limit"),
    [
        ("", {}, ""),
        ("--check", {}, ""),
        ("", {"TENURE_SMALL": "0"}, ""),
        ("", {}, "ulimit -v 2000000;"),
    ],
)
def test_each_mapping_has_its_line_and_its_resident_size(
    recorder: Recorder, flags: str, env: dict[str, str], limit: str
):
    command = ("sh", "-c", f'{limit} exec "$@"', "sh", sys.executable, "-S", "-c", OWNERS)
    recording = recorder.record(*command, flags=flags, env=env)
    assert recording.by_line("mapping", process=1) == pytest.approx(
        {3: 3 * MIB, 4: 5 * MIB, 8: 6 * MIB}, rel=0.01
    )
    assert recording.by_line("shared", process=1) == {5: 4 * MIB, 11: 7 * MIB}
    assert recording.by_line("file", process=1)[9] > 0
    assert 64 << 10 < recording.by_line("thread_stack", process=1)[15] < 2 * MIB
    (census,) = last_round(recording)
    assert census.untouched == 7 * MIB
    assert census.pool >= 40 * MIB
    assert census.other < 0.05 * total(census)


WORKERS = """import os, sys, time
touched = [str(i).ljust(150) for i in range(60000)]
left_alone = [bytes(400 + i % 2) for i in range(30000)]
written = bytearray(b"x" * (8 << 20))
for _ in range(2):
    if os.fork() == 0:
        for each in touched: pass
        written[: 4 << 20 : 4096] = b"y" * 1024
        time.sleep(600)
print("ready", flush=True)
input()"""


def test_copied_pages_have_their_line_and_the_tree_adds_up(recorder: Recorder):
    with recorder.start(sys.executable, "-S", "-c", WORKERS):

        def have_copied() -> bool:
            recording = recorder.read()
            return all(recording.by_line("copied", process=x)[4] >= 3.9 * MIB for x in (1, 2))

        def adds_up() -> bool:
            counted = sum(total(each) - each.files for each in last_round(recorder.read()))
            return counted == pytest.approx(sum(map(read_anonymous_share, pids)), rel=0.03)

        wait_until(lambda: len(recorder.read().all("process")) == 3, "the workers have started")
        pids = [each.pid for each in recorder.read().all("process")]
        try:
            wait_until(have_copied, "both workers have copied half of the block")
            wait_until(adds_up, "the census equals the kernel's sum")
            recording = recorder.read()
        finally:
            for pid in pids[1:]:
                os.kill(pid, signal.SIGKILL)
    for worker in (1, 2):
        copied = recording.by_line("copied", process=worker)
        assert copied[2] == pytest.approx(60000 * 200, rel=0.2)
        assert copied[3] < MIB
        assert copied[4] < 4.5 * MIB
    assert sum(x.other for x in last_round(recording)) < 0.05 * sum(
        map(total, last_round(recording))
    )


def test_a_peak_between_two_samples_is_known(recorder: Recorder):
    source = "import mmap; mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()"
    sample = recorder.python(source).all("sample")[-1]
    assert sample.peak > 64 * MIB > sample.resident


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_signal_that_ended_a_process_is_known(recorder: Recorder, number: int):
    # The program is not waited for until its end has been recorded, which suits every kernel.
    with recorder.start(recorder.program("record_subject"), "waits") as process:
        os.kill(process.pid, number)
        end = recorder.read_when_complete().one("end")
    assert (end.ending, end.signal) == ("vanished", number)


NAMED = """import mmap, os, sys
def make(name, size):
    file = os.open(sys.argv[1] + name, os.O_RDWR | os.O_CREAT); os.ftruncate(file, size)
    area = mmap.mmap(file, size); os.close(file); area[:] = b"x" * size; return area
mapped = make("mapped", 1 << 20)
make("closed", 2 << 20).close()
make("unlinked", 4 << 20).close(); os.unlink(sys.argv[1] + "unlinked")
make("foreign", 8 << 20).close()
if os.fork() == 0:
    make("orphan", 16 << 20); os._exit(0)
os.wait(); print("ready", flush=True); input()"""


def test_shared_memory_counts_until_it_is_unlinked(recorder: Recorder):
    prefix = f"/dev/shm/tenure-test-{os.getpid()}-"
    try:
        Path(prefix + "foreign").write_bytes(b"x")
        with recorder.start(sys.executable, "-S", "-c", NAMED, prefix):

            def holds(size: int) -> bool:
                return recorder.read().by_line("shared", process=0).get(4) == size

            wait_until(lambda: holds(19 * MIB), "what the tree left behind is counted")
            os.unlink(prefix + "orphan")
            wait_until(lambda: holds(3 * MIB), "what was unlinked has gone")
    finally:
        for name in ("mapped", "closed", "unlinked", "foreign", "orphan"):
            Path(prefix + name).unlink(missing_ok=True)
