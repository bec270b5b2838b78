"""Small objects in a recording: sampled by bytes, with their stacks."""

import ctypes.util
import math
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
from launching import MIB, run
from recordings import Recorder, Recording

MODES = {
    "plain": ("", {}),
    "checked": ("--check", {}),
    "glibc": ("", {"TENURE_SMALL": "0"}),
}


def by_function(recorder: Recorder, recording: Recording, process: int) -> Counter[str]:
    program = str(recorder.program("record_objects"))
    calls = {
        frame.address for stack in recording.stacks for frame in stack if frame.file == program
    }
    lines = run(["addr2line", "-f", "-e", program, *(hex(each - 1) for each in calls)]).check()
    names = dict(zip(calls, lines.output.splitlines()[::2], strict=True))
    sizes = Counter()
    for each in recording.owned("small", process):
        stack = [
            names[frame.address] for frame in recording.stacks[each.stack] if frame.file == program
        ]
        if stack and stack[0].startswith("by_"):
            sizes[stack[0]] += each.size
    return sizes


def check_every_way(recorder: Recorder, recording: Recording) -> None:
    # Half of each way's objects die, so a quarter is six standard errors.
    sizes = by_function(recorder, recording, 0)
    assert list(sizes.values()) == pytest.approx([4 * MIB] * 8, rel=0.25), sizes
    assert by_function(recorder, recording, 1) == {"by_calloc": pytest.approx(4 * MIB, rel=0.25)}


@pytest.mark.parametrize("mode", MODES)
def test_every_way_of_allocating_is_sampled_on_threads_and_after_fork(
    recorder: Recorder, mode: str
):
    flags, env = MODES[mode]
    recording = recorder.record(recorder.program("record_objects"), flags=flags, env=env)
    check_every_way(recorder, recording)
    census = recording.all("census", process=0)[-1]
    assert census.small > 28 * MIB
    assert not census.misses_small


def test_a_preloaded_allocators_objects_are_sampled(recorder: Recorder):
    library = ctypes.util.find_library("tcmalloc_minimal")
    if library is None:
        pytest.skip("needs tcmalloc")
    program = recorder.program("record_objects")
    check_every_way(recorder, recorder.record(program, env={"LD_PRELOAD": library}))


def test_a_heap_of_small_objects_alone_is_explained(recorder: Recorder):
    census = recorder.record(recorder.program("record_objects"), "leak").all("census")[-1]
    assert census.small > 11 * MIB
    assert census.other < 0.02 * census.small


def test_a_second_free_of_a_sample_aborts(recorder: Recorder):
    recorder.run(recorder.program("record_objects"), "once").check()
    result = recorder.run(recorder.program("record_objects"), "twice")
    assert result.status == -signal.SIGABRT
    assert "freed twice" in result.errors


SERVICE = """import os, sys
def make(n): return [str(i).ljust(150) for i in range(n)]
def shrunk(n): return ["%s%60d" % ("", i) for i in range(n)]
kept = [[], [], [], []]
for request in range(300):
    make(800)
    kept[0].append(make(100))
    kept[1].append([{"request": request, "item": i} for i in range(100)])
    kept[2].append([bytes(2000 + request % 2) for i in range(10)])
    kept[3].append(shrunk(200))
for requests in kept:
    print(sum(sys.getsizeof(x) + sum(map(sys.getsizeof, x)) for x in requests), flush=True)
os.kill(os.getpid(), 9)"""


@pytest.mark.parametrize("mode", ["plain", "glibc"])
def test_leaks_of_20_kib_a_request_are_sized_beside_churn(recorder: Recorder, mode: str):
    flags, env = MODES[mode]
    result = recorder.run(sys.executable, "-S", "-c", SERVICE, flags=flags, env=env)
    assert result.status == -signal.SIGKILL
    recording = recorder.read_when_complete()
    sizes, variances = Counter(), Counter()
    for each in recording.owned("small"):
        lines = [frame.line for frame in recording.stacks[each.stack] if frame.file == "<string>"]
        if lines:
            sizes[lines[-1]] += each.size
            variances[lines[-1]] += each.error**2
    for line, true_size in zip((7, 8, 9, 10), map(int, result.output.split()), strict=True):
        assert sizes[line] == pytest.approx(true_size, rel=0.2)
        assert 0.02 < math.sqrt(variances[line]) / true_size < 0.1
    assert sizes[6] < 2 * MIB


def check_counted_once(recorder: Recorder, python: str | Path, allocator: str, flags: str) -> None:
    source = "import os\nkept = [bytes(300 + i % 2 * 600) for i in range(40000)]\nos._exit(0)"
    env = {"PYTHONMALLOC": allocator}
    recorder.run(python, "-S", "-c", source, flags=flags, env=env).check()
    recording = recorder.read()
    assert sum(each.size for each in recording.owned("small")) == pytest.approx(
        40000 * 660, rel=0.12
    )
    census = recording.all("census")[-1]
    assert census.small > 40000 * 633
    assert census.mappings + census.other < 2 * MIB


@pytest.mark.parametrize(("allocator", "flags"), [("malloc", ""), ("debug", ""), ("", "--check")])
def test_pythons_objects_count_once_under_each_allocator(
    recorder: Recorder, allocator: str, flags: str
):
    check_counted_once(recorder, sys.executable, allocator, flags)


def test_sampling_leaves_pythons_own_counts_alone(recorder: Recorder):
    source = """import sys, tracemalloc
def churn(): return len([str(i) for i in range(40000)])
before = sys.getallocatedblocks(); churn(); print(sys.getallocatedblocks() - before)
tracemalloc.start(); churn(); print(tracemalloc.get_traced_memory()[0])
tracemalloc.stop(); churn()"""
    blocks, traced = map(int, recorder.run(sys.executable, "-c", source).check().output.split())
    assert abs(blocks) < 20
    assert traced < 4000


def test_thinned_samples_stay_unbiased(recorder: Recorder):
    # The line churns until it is thinned, and then keeps what it makes.
    source = """import os
def make(): return [bytes(5000 + i % 2) for i in range(20)]
for keeps in [False] * 3000 + [True] * 400:
    kept = [make(), keeps and kept]
os._exit(0)"""
    recording = recorder.python(source)
    samples = recording.owned("small")
    error = math.sqrt(sum(each.error**2 for each in samples))
    assert recording.by_line("small")[2] == pytest.approx(400 * 20 * 5033, abs=5 * error + 2 * MIB)
    assert max(each.size for each in samples) > 64 << 10
    assert error < 8 * MIB


def test_a_program_that_is_executed_is_sampled_afresh(recorder: Recorder):
    recording = recorder.record("sh", "-c", 'exec "$0"', recorder.program("record_objects"))
    assert len(by_function(recorder, recording, 1)) == 8
    assert by_function(recorder, recording, 0) == {}
