"""`--limit SIZE`, and `--limit auto` on a stand-in folder of cgroup files."""

import itertools
import re
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from launching import MIB, run, start, wait_until


class Cgroup:
    """The files of a memory cgroup, with the figures that the test gives it."""

    def __init__(self, folder: Path, version: int):
        self.folder = folder
        self.version = version

    def set(self, limit_mib: int | None, used_mib: int, cache_mib: int = 0, shared_mib: int = 0):
        """Page cache and shared memory are both "file" memory, but only cache is reclaimable."""
        anonymous, cache, shared = used_mib * MIB, cache_mib * MIB, shared_mib * MIB
        usage = anonymous + cache + shared
        lists = {
            "inactive_anon": anonymous + shared,
            "active_anon": 0,
            "inactive_file": cache,
            "active_file": 0,
        }
        if self.version == 2:
            limit = "max" if limit_mib is None else limit_mib * MIB
            files = {"memory.max": limit, "memory.high": "max", "memory.current": usage}
            stat = {"anon": anonymous, "file": cache + shared, "shmem": shared, **lists}
        else:
            limit = (1 << 63) - 4096 if limit_mib is None else limit_mib * MIB
            files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": usage}
            own = {"cache": cache + shared, "rss": anonymous, "shmem": shared, **lists}
            totals = {f"total_{name}": value for name, value in own.items()}
            stat = {**own, "hierarchical_memory_limit": limit, **totals}
        files["memory.stat"] = "\n".join(f"{name} {value}" for name, value in stat.items())
        for name, value in files.items():
            (self.folder / name).write_text(f"{value}\n")


class Worker:
    """programs/worker.c, while it runs."""

    def __init__(self, process):
        self.process = process

    def take(self, size_mib: int) -> bool:
        print(size_mib, file=self.process.stdin, flush=True)
        return {"ok\n": True, "refused\n": False}[self.process.stdout.readline()]

    def free_all(self) -> None:
        assert self.take(0)

    def resident_mib(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) // 1024


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def cgroup(request, tmp_path):
    return Cgroup(tmp_path, request.param)


@pytest.fixture
def start_worker(build, cgroup):
    with ExitStack() as stack:

        def start_one(flags=""):
            command = build.tenure_run(build.program("worker"), flags=f"--limit auto {flags}")
            return Worker(stack.enter_context(start(command, {"TENURE_CGROUP": cgroup.folder})))

        yield start_one


def test_a_refusal_is_one_line_and_the_next_request_is_served(build):
    command = build.tenure_run(build.program("worker"), flags="--quiet --limit 512M")
    result = run(command, stdin="10\n1024\n10\n").check()
    assert result.output.split() == ["ok", "refused", "ok"]
    [line] = result.errors.splitlines()
    for part in ("tenure", "1.0 GiB", "512 MiB", "10 MiB", "--limit"):
        assert part in line


def run_python(build, script, flags, env=None):
    prelude = (
        "import ctypes, os; MIB = 1 << 20; libc = ctypes.CDLL(None); "
        "libc.malloc.restype = libc.calloc.restype = ctypes.c_void_p"
    )
    command = [sys.executable, "-S", "-c", prelude + script]
    return run(build.tenure_run(*command, flags=f"--quiet {flags}"), env)


def test_a_refusal_names_the_native_call(build):
    worker = build.program("worker")
    result = run(build.tenure_run(worker, flags="--quiet --limit 8M"), stdin="16\n").check()
    offset = re.search(rf", at .*/{worker.name}\+(0x\w+)$", result.errors)[1]
    assert run(["addr2line", "-f", "-e", worker, offset]).check().output.split()[0] == "main"


def test_an_abort_after_a_refusal_ends_with_the_limit_and_the_line(build):
    script = """
for extra in range(50):
    libc.malloc(100 * MIB + extra)
libc.malloc(200 * MIB)
os.write(2, b"giving up\\n")
libc.abort()
"""
    result = run_python(build, script, "--limit 64M")
    assert result.status == -signal.SIGABRT
    assert result.errors.splitlines()[-2:] == [
        "giving up",
        "tenure: the program aborts after the limit refused it 200 MiB (raise --limit),"
        " at <string>:4",
    ]


def test_any_other_abort_is_not_blamed_on_the_limit(build):
    result = run_python(build, "\nlibc.abort()", "--limit 64M")
    assert (result.status, result.errors) == (-signal.SIGABRT, "")


def test_a_program_that_keeps_retrying_does_not_flood_standard_error(build):
    command = build.tenure_run(build.program("worker"), flags="--limit 8M")
    assert len(run(command, stdin="16\n" * 2000).check().notes) < 200


def test_each_process_has_the_whole_limit(build):
    script = '(echo 12; echo 12 | "$0" >&2; echo 12) | "$0"'
    command = build.tenure_run(
        "sh", "-c", script, build.program("worker"), flags="--quiet --limit 16M"
    )
    result = run(command).check()
    assert result.output.split() == ["ok", "refused"]
    assert "ok" in result.errors.splitlines()


def test_auto_refuses_what_the_cgroup_has_no_room_for_and_says_why(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=900)
    worker = start_worker("--quiet")
    assert not worker.take(200)
    assert worker.take(16)
    [line] = worker.process.communicate()[1].splitlines()
    assert "200 MiB" in line
    assert "cgroup" in line


def test_auto_follows_the_present_headroom(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=100)
    worker = start_worker()
    assert worker.take(32)
    cgroup.set(limit_mib=1024, used_mib=1020)
    assert not worker.take(32)
    cgroup.set(limit_mib=2048, used_mib=1020)
    assert worker.take(32)


def test_auto_counts_page_cache_as_free_but_not_shared_memory(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=100, shared_mib=920)
    assert not start_worker().take(32)
    cgroup.set(limit_mib=1024, used_mib=100, cache_mib=920)
    assert start_worker().take(32)


def test_auto_counts_reclaimable_kernel_memory_as_free(cgroup, start_worker):
    machine_kib = re.search(r"SReclaimable:\s*(\d+)", Path("/proc/meminfo").read_text())[1]
    if cgroup.version == 1 and int(machine_kib) < 24 * 1024:
        pytest.skip("version 1 is bounded by this machine's kernel cache, which is too small")
    cgroup.set(limit_mib=256, used_mib=256)
    assert not start_worker().take(8)
    if cgroup.version == 1:
        (cgroup.folder / "memory.kmem.usage_in_bytes").write_text(f"{200 * MIB}\n")
    else:
        with (cgroup.folder / "memory.stat").open("a") as stat:
            stat.write(f"slab_reclaimable {200 * MIB}\nslab_unreclaimable {50 * MIB}\n")
    assert start_worker().take(8)
    assert not start_worker().take(220)


def test_auto_refuses_when_usage_is_already_over_the_limit(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=1100)
    assert not start_worker().take(32)


def run_in_cgroup(build, cgroup, script):
    """The figures stand still, so no page may become resident unasked, as a huge one can."""
    return run_python(
        build, script, "--limit auto --no-huge-pages", {"TENURE_CGROUP": cgroup.folder}
    ).check()


def test_auto_lets_python_start_in_a_full_cgroup_but_not_grow(build, cgroup):
    cgroup.set(limit_mib=1024, used_mib=1024)
    script = """
objects = [None] * 4096
try:
    for at in range(len(objects)):
        objects[at] = bytes(4096)
except MemoryError:
    del objects
    print("refused")
"""
    assert run_in_cgroup(build, cgroup, script).output == "refused\n"


def test_auto_leaves_the_last_room_to_small_requests(build, cgroup):
    cgroup.set(limit_mib=8192, used_mib=8192 - 12)
    script = """
objects = [bytes(4096) for _ in range(4096)]
print(libc.malloc(4 * MIB))
"""
    assert run_in_cgroup(build, cgroup, script).output == "None\n"


@pytest.mark.parametrize("call", ["malloc(MIB)", "calloc(1, MIB)"])
def test_auto_counts_untouched_blocks_beside_memory_outside_the_heap(build, cgroup, call):
    cgroup.set(limit_mib=300, used_mib=200)
    script = f"""
import mmap
outside = mmap.mmap(-1, 150 * MIB, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
print(sum(libc.{call} is not None for _ in range(200)))
"""
    assert 70 < int(run_in_cgroup(build, cgroup, script).output) < 100


def test_auto_makes_a_contested_calloc_resident(build, cgroup):
    cgroup.set(limit_mib=300, used_mib=100)
    script = """
assert libc.calloc(1, 64 * MIB)
print(open("/proc/self/status").read().split("RssAnon:")[1].split()[0])
"""
    assert int(run_in_cgroup(build, cgroup, script).output) > 64 * 1024


def test_auto_counts_gaps_that_were_given_back_as_growth(build, cgroup):
    cgroup.set(limit_mib=1024, used_mib=100)
    script = """
pairs = [(libc.malloc(MIB + MIB // 2), libc.malloc(MIB // 2)) for _ in range(32)]
for gap, _ in pairs:
    libc.free(ctypes.c_void_p(gap))
libc.malloc_trim(0)
for name in ("memory.current", "memory.usage_in_bytes"):
    with open(os.path.join(os.environ["TENURE_CGROUP"], name), "w") as usage:
        print(1024 * MIB, file=usage)
print(sum(libc.malloc(MIB) is not None for _ in pairs))
"""
    assert int(run_in_cgroup(build, cgroup, script).output) < 4


def test_auto_serves_from_the_cache_when_there_is_no_headroom(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=100)
    worker = start_worker("--keep forever")
    assert worker.take(32)
    worker.free_all()
    cgroup.set(limit_mib=1024, used_mib=1024)
    assert worker.take(32)


def test_auto_trims_before_it_refuses(cgroup, start_worker):
    cgroup.set(limit_mib=1024, used_mib=100)
    worker = start_worker("--keep forever")
    assert worker.take(48)
    worker.free_all()
    cgroup.set(limit_mib=1024, used_mib=1024)
    assert not worker.take(256)
    assert worker.resident_mib() < 16


def test_auto_serves_everything_in_a_cgroup_with_no_limit(cgroup, start_worker):
    cgroup.set(limit_mib=None, used_mib=1 << 20)
    assert start_worker().take(32)


@pytest.mark.parametrize("contents", [None, "", "nonsense\n"])
def test_auto_says_so_when_it_cannot_read_a_limit(build, tmp_path, contents):
    if contents is not None:
        for name in ("memory.max", "memory.current", "memory.stat"):
            (tmp_path / name).write_text(contents)
    command = build.tenure_run(build.program("worker"), flags="--limit auto")
    result = run(command, {"TENURE_CGROUP": tmp_path}, stdin="32\n").check()
    assert result.output == "ok\n"
    assert any("cgroup" in note for note in result.notes), result.errors


def test_four_workers_shrink_their_caches_and_together_stay_under_the_limit(cgroup, start_worker):
    limit_mib, step_mib = 256, 8
    cgroup.set(limit_mib, used_mib=0)
    workers = [start_worker() for _ in range(4)]

    def account() -> int:
        used_mib = sum(worker.resident_mib() for worker in workers)
        cgroup.set(limit_mib, used_mib)
        assert used_mib <= limit_mib
        return used_mib

    for worker in workers:
        assert worker.take(40)
        worker.free_all()
        account()
    wait_until(lambda: account() < 32, "the caches have shrunk")

    live_mib = 0
    for worker in itertools.cycle(workers):
        if not worker.take(step_mib):
            break
        live_mib += step_mib
        account()
    assert live_mib > limit_mib * 2 // 3
