"""What `tenure run --share` saves and costs, with four workers that each load a real model.

Usage: sharing.py BUILD_FOLDER [MODEL...]. The models are downloaded on first use. It takes 6 GiB of
memory, and the machine should be otherwise idle.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from harness.intervals import paired_ratio
from sharing_worker import MODELS

MIB = 1 << 20
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
WORKER_COUNT = 4
START_SECONDS = 600
SETTLE_SECONDS = 5
TIMING_SECONDS = 30
WORKER = [sys.executable, str(Path(__file__).with_name("sharing_worker.py"))]
VARIABLES = {"OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1", "PYTHONWARNINGS": "ignore"}


@dataclass(frozen=True)
class Worker:
    process_id: int
    connection: Connection

    def ask(self, command: str | int) -> Any:
        self.connection.send(command)
        return self.connection.recv()


@dataclass(frozen=True)
class Run:
    workers: list[Worker]
    peak_bytes: int
    """The most anonymous and shared memory that they had while they loaded."""

    def sum_of(self, field: str) -> int:
        return sum(read_bytes(f"/proc/{w.process_id}/smaps_rollup", field) for w in self.workers)


def read_bytes(path: str, *fields: str) -> int:
    rows = re.findall(r"^(\w+):\s+(\d+) kB", Path(path).read_text(), re.MULTILINE)
    return sum(int(kib) << 10 for name, kib in rows if name in fields)


def read_used_bytes(process_ids: list[int]) -> int:
    """Shared memory is the machine's, since a copy takes room before anybody has mapped it."""
    own_bytes = sum(read_bytes(f"/proc/{each}/status", "RssAnon") for each in process_ids)
    return own_bytes + read_bytes("/proc/meminfo", "Shmem")


def accept_workers(listener: socket.socket) -> list[Worker]:
    listener.settimeout(START_SECONDS)
    connections = [Connection(listener.accept()[0].detach()) for _ in range(WORKER_COUNT)]
    return [Worker(connection.recv(), connection) for connection in connections]


@contextmanager
def start(
    build: Path, flags: list[str], model: str, folder: Path, limit_bytes: int = 1 << 50
) -> Iterator[Run]:
    """The workers see a stand-in for a cgroup with that limit, which counts and never kills."""
    cgroup = Path(tempfile.mkdtemp(dir=folder))
    (cgroup / "memory.max").write_text(str(limit_bytes))
    (cgroup / "memory.current").write_text("0")
    variables = os.environ | VARIABLES | {"TENURE_CGROUP": str(cgroup)}
    (folder / "socket").unlink(missing_ok=True)
    shell = [
        "sh",
        "-c",
        '"$@" & echo $!; ' * WORKER_COUNT + "wait",
        "sh",
        *WORKER,
        model,
        str(folder),
    ]
    command = [str(build / "bin" / "tenure"), "run", "--quiet", *flags, "--", *shell]
    peak_bytes, start_bytes = 0, read_used_bytes([])
    with (
        socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener,
        ThreadPoolExecutor() as pool,
        subprocess.Popen(
            command, env=variables, stdout=subprocess.PIPE, start_new_session=True
        ) as top,
    ):
        try:
            assert top.stdout is not None
            process_ids = [int(top.stdout.readline()) for _ in range(WORKER_COUNT)]
            workers = pool.submit(accept_workers, listener)
            while not workers.done():
                used_bytes = max(read_used_bytes(process_ids) - start_bytes, 0)
                peak_bytes = max(peak_bytes, used_bytes)
                (cgroup / "next").write_text(str(used_bytes))
                (cgroup / "next").replace(cgroup / "memory.current")
                time.sleep(0.01)
            yield Run(workers.result(), peak_bytes)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            with suppress(ProcessLookupError):
                os.killpg(top.pid, signal.SIGKILL)
            time.sleep(1)  # Or the next run would start from the memory of this one.


def count_pages(process_id: int) -> Counter[int]:
    """A process's resident anonymous pages by their content, without those that are all zeros."""
    pages: Counter[int] = Counter()
    folder = Path(f"/proc/{process_id}")
    pattern = r"^(\w+)-(\w+) rw-p 0+ 00:00 0 *(?:\[heap\])?$"
    with (folder / "mem").open("rb", 0) as memory, (folder / "pagemap").open("rb", 0) as pagemap:
        for bounds in re.findall(pattern, (folder / "maps").read_text(), re.MULTILINE):
            first, end = (int(bound, 16) // PAGE_BYTES for bound in bounds)
            entries = os.pread(pagemap.fileno(), (end - first) * 8, first * 8)
            for page in np.flatnonzero(np.frombuffer(entries, np.int64) < 0).tolist():
                pages[hash(os.pread(memory.fileno(), PAGE_BYTES, (first + page) * PAGE_BYTES))] += 1
    del pages[hash(bytes(PAGE_BYTES))]
    return pages


def count_identical(run: Run) -> int:
    """The bytes that the first two workers both hold, each on pages of its own."""
    one, two = (count_pages(each.process_id) for each in run.workers[:2])
    return (one & two).total() * PAGE_BYTES


def time_in_lock_step(plain: Run, shared: Run) -> str:
    """Gives each request to both runs in turn, and checks that the answers are the same bits."""
    seconds: tuple[dict[int, float], dict[int, float]] = {}, {}
    deadline = time.monotonic() + TIMING_SECONDS
    while time.monotonic() < deadline:
        number = len(seconds[0])
        answers = set()
        for side in (0, 1) if number // WORKER_COUNT % 2 == 0 else (1, 0):
            worker = (plain, shared)[side].workers[number % WORKER_COUNT]
            answer, seconds[side][number] = worker.ask(number)
            answers.add(answer)
        if len(answers) != 1:
            sys.exit(f"request {number} got another answer with --share")
    ratio = paired_ratio([seconds])
    assert ratio is not None and ratio.interval is not None
    low, high = ratio.interval
    return f"{ratio.mean:.3f} ({low:.3f} to {high:.3f}), {len(seconds[0])} equal answers"


def watch_replacement(run: Run, command: str) -> Any:
    """Replaces the model. The first worker is folded as a whole once the second has loaded too."""
    first, second = run.workers[:2]
    for worker in run.workers:
        worker.ask("drop")
    time.sleep(2)
    first.ask("load")
    first.connection.send(command)
    second.ask("load")
    time.sleep(SETTLE_SECONDS)
    return first.ask("stop")


def find_longest_pause(run: Run) -> str:
    turn_seconds, pause_seconds = watch_replacement(run, "watch")
    folded_bytes = read_bytes(f"/proc/{run.workers[0].process_id}/status", "RssShmem")
    return (
        f"{1000 * pause_seconds:.1f} ms ({1000 * turn_seconds:.1f} with waits for a core); "
        f"{folded_bytes / MIB:.0f} MiB folded, {count_identical(run) / MIB:.0f} left"
    )


def time_requests(run: Run) -> str:
    whole, own = 1000 * np.array(watch_replacement(run, "answer")).T
    return (
        f"{np.median(whole):.1f} ms median; at most {own.max():.1f} "
        f"({whole.max():.1f} with waits for a core)"
    )


def measure(build: Path, model: str, folder: Path) -> Iterator[tuple[str, str]]:
    with (
        start(build, [], model, folder) as plain,
        start(build, ["--share"], model, folder) as shared,
    ):
        for worker in plain.workers + shared.workers:
            worker.ask(0)
        time.sleep(SETTLE_SECONDS)
        before, after = plain.sum_of("Pss"), shared.sum_of("Pss")
        yield "summed Pss", f"{before / MIB:.0f} to {after / MIB:.0f} MiB"
        identical = count_identical(plain)
        share = (before - after) / ((WORKER_COUNT - 1) * identical)
        yield "identical", f"{identical / MIB:.0f} MiB a worker; saved {share:.1%} of three's"
        yield "start-up peak", f"{plain.peak_bytes / MIB:.0f} to {shared.peak_bytes / MIB:.0f} MiB"
        folded = shared.sum_of("Pss_Shmem") * WORKER_COUNT
        yield "shared on huge pages", f"{shared.sum_of('ShmemPmdMapped') / max(folded, 1):.0%}"
        yield "throughput with --share, as a ratio", time_in_lock_step(plain, shared)
        yield "longest pause without --share", find_longest_pause(plain)
        yield "longest pause with it", find_longest_pause(shared)
        yield "requests meanwhile, without --share", time_requests(plain)
        yield "requests meanwhile, with it", time_requests(shared)
    limit_bytes = plain.peak_bytes * 85 // 100
    with start(build, ["--share"], model, folder, limit_bytes) as pressed:
        peak = f"{pressed.peak_bytes / MIB:.0f} MiB"
        yield f"start-up peak, with a limit of {limit_bytes / MIB:.0f} MiB", peak


def main() -> None:
    models = sys.argv[2:] or list(MODELS)
    if len(sys.argv) < 2 or not set(models) <= set(MODELS):
        sys.exit(f"usage: sharing.py BUILD_FOLDER [{'|'.join(MODELS)}]...")
    with tempfile.TemporaryDirectory() as folder:
        if any(model.startswith("bert") for model in models):
            subprocess.run([*WORKER, "save", folder], check=True)
        for model in models:
            print(model)
            for name, value in measure(Path(sys.argv[1]), model, Path(folder)):
                print(f"  {name:42} {value}", flush=True)


if __name__ == "__main__":
    main()
