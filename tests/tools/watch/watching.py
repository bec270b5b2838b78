"""A small server to watch, and a reader of its metrics."""

import re
import socket
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from launching import DEADLINE_S, Variables, start, wait_until

# The master runs each line that it is given. A worker keeps 8 MiB more on each SIGUSR1.
MASTER = """
import ctypes, os, signal, sys, time
kept = []
def grow(*_):
    kept.append(b"x" * (8 << 20))
def fork():
    if pid := os.fork():
        return pid
    while True:
        time.sleep(60)
def leak(count):
    for _ in range(count):
        sum(range(100_000))
        kept.append(b"x" * (128 << 10))
        time.sleep(0.01)
signal.signal(signal.SIGUSR1, grow)
for line in sys.stdin:
    print(eval(line), flush=True)
"""
LEAK_LINE = MASTER.splitlines().index('        kept.append(b"x" * (128 << 10))') + 1
HOSTILE = 'a"b\\c\n\x1b[2J}\udcff.py'
SHOWN = 'a"b\\c\\x0a\\x1b[2J}\\xff.py'
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def find_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch(port: int, path: str = "/metrics") -> str:
    with LOCAL.open(f"http://127.0.0.1:{port}{path}", timeout=DEADLINE_S) as reply:
        return reply.read().decode()


def answers(port: int, path: str = "/metrics") -> bool:
    try:
        fetch(port, path)
    except OSError:
        return False
    return True


def scrape(port: int) -> dict[str, float]:
    lines = [line.rsplit(" ", 1) for line in fetch(port).splitlines() if line[0] != "#"]
    assert len(dict(lines)) == len(lines)
    return {series: float(value) for series, value in lines}


def numbers_of(port: int) -> dict[int, str]:
    """The label of each process, by its id."""
    found = re.findall(r'^tenure_process_id\{process="(\d+)"\} (\d+)', fetch(port), re.MULTILINE)
    return {int(pid): number for number, pid in found}


@dataclass(frozen=True)
class Service:
    process: Popen[str]
    port: int

    def ask(self, expression: str) -> str:
        print(expression, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def fork(self, count: int) -> list[int]:
        """Returns once the metrics show them."""
        pids = [int(self.ask("fork()")) for _ in range(count)]
        wait_until(lambda: set(pids) <= set(numbers_of(self.port)), "the workers have labels")
        return pids


@contextmanager
def serve(
    tenure: Path, folder: Path, *flags: str, env: Variables | None = None
) -> Iterator[Service]:
    port = find_port()
    (folder / HOSTILE).write_text(MASTER)
    command = [tenure, "run", "--metrics", str(port), *flags, "--", sys.executable, "-S", HOSTILE]
    with start(command, env, folder) as process:
        service = Service(process, port)
        assert service.ask("1") == "1"
        yield service


def write_cgroup(folder: Path, used_bytes: int, limit_bytes: int) -> Variables:
    for name, value in ("memory.max", limit_bytes), ("memory.current", used_bytes):
        (folder / "next").write_text(str(value))
        (folder / "next").rename(folder / name)
    return {"TENURE_CGROUP": folder}
