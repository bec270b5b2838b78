"""The sections of the benchmark: which programs each runs, and under which allocators."""

import csv
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from models import MODELS
from workloads import WORKLOADS

from harness import allocators, reports
from harness.allocators import GLIBC, TCMALLOC, TENURE, Allocator
from harness.children import Program
from harness.results import Runs

BENCH = Path(__file__).resolve().parent.parent
TRACES = sorted((BENCH / "traces").glob("*.csv"))

# A server runs requests side by side, so each gets one core.
ONE_THREAD_EACH = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

Cases = dict[str, Program]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    cases: Callable[[Path], Cases]
    """Given the build folder."""
    allocators: tuple[Allocator, ...]
    report: Callable[[Runs], list[str]]
    huge_pages: bool = True
    repeats: bool = True
    """False where one round says everything."""
    prints_json: bool = True


def _script(name: str, *arguments: str) -> Program:
    return Program([sys.executable, BENCH / name, *arguments], takes_turns=True)


def _replacements(build: Path, threads: int, live: int, use: str, sizes: list[int]) -> Program:
    arguments = [str(build / "bench" / "bench_calls"), str(threads), str(live), use]
    return Program(arguments, standard_input="\n".join(map(str, sizes)))


def _workloads(_: Path) -> Cases:
    return {name: _script("workloads.py", name) for name in WORKLOADS}


def _models(_: Path) -> Cases:
    return {name: _script("models.py", name) for name in MODELS}


def _recorded(_: Path) -> Cases:
    """One thread each, which leaves a core to the collector."""
    scripts = dict.fromkeys(WORKLOADS, "workloads.py") | dict.fromkeys(MODELS, "models.py")
    return {
        name: Program(
            [sys.executable, BENCH / script, name],
            ONE_THREAD_EACH,
            takes_turns=True,
            shares_core=True,
        )
        for name, script in scripts.items()
    }


def _uvicorn(_: Path) -> Cases:
    program = Program([sys.executable, BENCH / "servers.py"], ONE_THREAD_EACH, takes_turns=True)
    return {"uvicorn-embed": program}


def _gunicorn(_: Path) -> Cases:
    address = f"{tempfile.gettempdir()}/tenure-bench-{os.getpid()}.socket"
    server = [sys.executable, "-m", "gunicorn", "--preload", "--workers", "2"]
    server += ["--no-control-socket"]
    server += ["--bind", f"unix:{address}", "--pythonpath", str(BENCH), "servers:reranker()"]
    clients = shlex.join([sys.executable, str(BENCH / "clients.py"), address])
    flags = ["--ready", f"test -S {shlex.quote(address)}", "--load", f"echo 1 120 | {clients}"]
    flags += ["--idle", "2s"]
    return {"gunicorn-rerank": Program(server, ONE_THREAD_EACH, compare_flags=flags)}


def _traces(build: Path) -> Cases:
    tenure = build / "bin" / "tenure"
    return {trace.stem: Program([tenure, "replay", trace, "--json"]) for trace in TRACES}


def _bursty(_: Path) -> Cases:
    return {
        "0.5 s gaps": _script("bursty.py", "0.5", "5"),
        "3 s gaps": _script("bursty.py", "3", "3"),
    }


def _calls(build: Path) -> Cases:
    sizes = [
        int(row["bytes"])
        for trace in TRACES
        for row in csv.DictReader(trace.read_text().splitlines())
        if row["event"] == "alloc"
    ]
    return {
        "one thread": _replacements(build, 1, 100, "touch", sizes),
        "two threads": _replacements(build, 2, 100, "touch", sizes),
    }


def _light(*arguments: str | Path, **environment: str) -> Program:
    return Program(arguments, environment, takes_turns=True, settle_seconds=0)


def _small(build: Path) -> Cases:
    program = build / "bench" / "bench_small"
    return {
        "bare loop": _light(program, "loop"),
        "a million live": _light(program, "wide"),
        "trees": _light(program, "trees"),
        "producer and consumer": _light(program, "producer"),
        "short-lived threads": _light(program, "threads"),
        "Python records": _light(sys.executable, BENCH / "records.py", PYTHONMALLOC="malloc"),
    }


def _starts(_: Path) -> Cases:
    starts = (sys.executable, BENCH / "starts.py")
    return {
        "true": _light(*starts, "8", "10", "true"),
        "Python": _light(*starts, "8", "1", sys.executable, "-c", "pass"),
        "import numpy": _light(*starts, "4", "1", sys.executable, "-c", "import numpy"),
    }


def _scaling(build: Path) -> Cases:
    # The traces' sizes would make 10,000 blocks tens of gigabytes.
    sizes = list(range(64 << 10, (1 << 20) + 1, 64))
    return {
        reports.FEW_BLOCKS: _replacements(build, 1, 1000, "leave", sizes),
        reports.MANY_BLOCKS: _replacements(build, 1, 10000, "leave", sizes),
    }


def _library(build: Path) -> Cases:
    paths = sorted((build / "bench" / "library").glob("bench_*"))
    return {
        path.name: Program([path]) for path in paths if path.is_file() and os.access(path, os.X_OK)
    }


_EVERYONE = (TENURE, *allocators.PEERS)
_SERVERS = (TENURE, allocators.TENURE_FIXED_KEEP, TCMALLOC, GLIBC, allocators.GLIBC_TRIM)
_RECORDERS = (
    TENURE,
    allocators.TENURE_RECORD,
    allocators.TENURE_RECORD_NO_WHY,
    GLIBC,
    allocators.MEMRAY,
    allocators.MEMRAY_NATIVE,
)
_LINKED = (allocators.TENURE_LINKED,)

PLOTTED = ("workloads", "models", "uvicorn", "gunicorn")

SECTIONS = (
    Section("workloads", "Workloads", _workloads, _EVERYONE, reports.workloads),
    Section("models", "Pretrained models", _models, _EVERYONE, reports.workloads),
    Section("uvicorn", "A model behind uvicorn", _uvicorn, _EVERYONE, reports.uvicorn),
    Section("gunicorn", "A reranker behind gunicorn", _gunicorn, _EVERYONE, reports.gunicorn),
    Section(
        "no-huge-pages",
        "Workloads with huge pages off",
        _workloads,
        _EVERYONE,
        reports.workloads,
        huge_pages=False,
    ),
    Section("recording", "Cost of recording", _recorded, _RECORDERS, reports.recording),
    Section("traces", "Traces", _traces, _LINKED, reports.traces, repeats=False),
    Section("bursty", "Bursty server", _bursty, _SERVERS, reports.bursty),
    Section("calls", "Allocate and free", _calls, (TENURE, TCMALLOC), reports.calls),
    Section("small", "Small allocations only", _small, _EVERYONE, reports.small),
    Section("starts", "Starting a process", _starts, _EVERYONE, reports.starts),
    Section("scaling", "Many live blocks", _scaling, (TENURE,), reports.scaling),
    Section(
        "library", "Library", _library, _LINKED, reports.library, repeats=False, prints_json=False
    ),
)
