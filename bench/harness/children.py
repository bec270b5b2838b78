"""Starts measured programs, all in the same way."""

import ctypes
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from measuring import READY, RESTING, TURNS_VARIABLE

from harness import BenchError
from harness.allocators import GLIBC, Allocator

PR_SET_THP_DISABLE = 41

SETTLE_SECONDS = 3.0
"""A guest kernel hands free memory back to its hypervisor within about two seconds. A loop that
began sooner would inherit cheap pages from whichever program ran before it."""

ALLOCATOR_VARIABLES = (
    "LD_PRELOAD",
    "GLIBC_TUNABLES",
    "MALLOC_",
    "TCMALLOC_",
    "MIMALLOC_",
    "TENURE_",
    "BENCH_",
    "PYTHONMALLOC",
)


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    standard_input: str = ""
    takes_turns: bool = False
    settle_seconds: float = SETTLE_SECONDS
    """Zero for a program that takes few pages."""
    compare_flags: Sequence[str] | None = None
    """For a tree of processes, which `tenure compare` measures with these flags."""
    shares_core: bool = False
    """The main threads all take their turns on one core, since cores differ in speed."""


def _disable_huge_pages() -> None:
    arguments = (ctypes.c_ulong(value) for value in (1, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_THP_DISABLE, *arguments) != 0:
        raise OSError(ctypes.get_errno(), "cannot turn huge pages off")


def _start(
    build: Path, program: Program, allocator: Allocator, *, huge_pages: bool
) -> subprocess.Popen[str]:
    """Every measured process starts here."""
    command = [str(argument) for argument in program.arguments]
    if command[0] == sys.executable:
        command[1:1] = (flag.format(build=build) for flag in allocator.python_flags)
    if allocator.tenure_flags is not None:
        tenure = str(build / "bin" / "tenure")
        flags = (flag.format(build=build) for flag in allocator.tenure_flags)
        command = [tenure, "run", "--quiet", *flags, "--", *command]
    environment = {
        **{
            key: text for key, text in os.environ.items() if not key.startswith(ALLOCATOR_VARIABLES)
        },
        **program.environment,
        **{key: text.format(build=build) for key, text in allocator.environment.items()},
        "PYTHONHASHSEED": "0",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        TURNS_VARIABLE: "1" if program.takes_turns else "",
    }
    try:
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A program that waits for its turn is not being read, so a pipe could fill.
            stderr=None if program.takes_turns else subprocess.PIPE,
            text=True,
            errors="replace",
            preexec_fn=None if huge_pages else _disable_huge_pages,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise BenchError(f"cannot start {command[0]}: {error} (make bench builds it)") from error


def _failure(program: Program, allocator: Allocator, status: int, errors: str = "") -> BenchError:
    command = shlex.join(map(str, program.arguments))
    return BenchError(f"{command} ended with status {status} under {allocator.name}\n{errors}")


def run_child(
    build: Path, program: Program, allocator: Allocator, *, huge_pages: bool
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end under an allocator."""
    with _start(build, program, allocator, huge_pages=huge_pages) as child:
        output, errors = child.communicate(program.standard_input)
    if child.returncode != 0:
        raise _failure(program, allocator, child.returncode, (errors or output)[-2000:])
    return subprocess.CompletedProcess(child.args, 0, output, errors)


def _run_compared(build: Path, program: Program, allocator: Allocator, *, huge_pages: bool) -> str:
    """The memory that `tenure compare` finds in one run, as a program would print it."""
    flags = ["--json", "--rounds", "1", "--no-warm-up", "--only", allocator.name]
    command = [str(build / "bin" / "tenure"), "compare", *flags, *(program.compare_flags or ())]
    environment = dict(program.environment)
    if folder := os.path.dirname(allocator.environment.get("LD_PRELOAD", "")):
        environment["LD_LIBRARY_PATH"] = folder.format(build=build)
    compare = Program([*command, "--", *program.arguments], environment)
    output = run_child(build, compare, GLIBC, huge_pages=huge_pages).stdout
    (seen,) = json.loads(output)["allocators"]
    if seen["library"] and not seen["library"].startswith(allocator.library):
        raise BenchError(f"tenure compare took {seen['library']} for {allocator.library}")
    return json.dumps(
        {f"{name}_mib": seen[f"{name}_bytes"]["median"] / (1 << 20) for name in ("peak", "idle")}
    )


def run_each(
    build: Path, program: Program, allocators: Sequence[Allocator], *, huge_pages: bool
) -> Iterator[str]:
    """Yields the program's output under each allocator, measured one at a time.

    Programs that take turns all load at once and then run in lock step: each does one step while
    the others are stopped, so that all meet the same noise. None exits before all have finished, so
    none inherits the pages of another.
    """
    if program.compare_flags is not None:
        for allocator in allocators:
            yield _run_compared(build, program, allocator, huge_pages=huge_pages)
        return
    if not program.takes_turns:
        for allocator in allocators:
            yield run_child(build, program, allocator, huge_pages=huge_pages).stdout
        return

    def read_line(child: subprocess.Popen[str], allocator: Allocator) -> str:
        line = child.stdout.readline() if child.stdout else ""
        if not line:
            raise _failure(program, allocator, child.wait())
        return line.strip()

    with ExitStack() as stack:
        settled = time.monotonic() + program.settle_seconds
        turns = [
            (stack.enter_context(_start(build, program, each, huge_pages=huge_pages)), each)
            for each in allocators
        ]
        for child, _ in turns:
            stack.callback(child.send_signal, signal.SIGCONT)
        lines = [read_line(child, allocator) for child, allocator in turns]
        time.sleep(max(0.0, settled - time.monotonic()))
        for child, _ in turns:
            child.send_signal(signal.SIGSTOP)
            if program.shares_core:
                os.sched_setaffinity(child.pid, {max(os.sched_getaffinity(0))})
        order = list(range(len(turns)))
        while READY in lines:
            for place in (each for each in order if lines[each] == READY):
                child, allocator = turns[place]
                child.send_signal(signal.SIGCONT)
                print(file=child.stdin, flush=True)
                lines[place] = read_line(child, allocator)
                child.send_signal(signal.SIGSTOP)
            order.append(order.pop(0))
        for child, _ in turns:
            child.send_signal(signal.SIGCONT)
            print(file=child.stdin, flush=True)
        for line, turn in zip(lines, turns, strict=True):
            yield read_line(*turn) if line == RESTING else line


def verify(build: Path, allocator: Allocator, *, huge_pages: bool) -> None:
    """Raises unless the allocator serves malloc, accepts its settings and gets the pages asked."""
    probe = Program([build / "bench" / "bench_probe"])
    child = run_child(build, probe, allocator, huge_pages=huge_pages)
    seen = json.loads(child.stdout)
    if not seen["malloc"].startswith(allocator.library):
        raise BenchError(
            f"{allocator.name} does not serve malloc, {seen['malloc']} does ({allocator.remedy})"
        )
    if child.stderr:
        raise BenchError(f"{allocator.name} complains as it starts: {child.stderr.strip()}")
    if seen["huge_pages_disabled"] == huge_pages:
        state = "disabled" if huge_pages else "still enabled"
        raise BenchError(f"huge pages are {state} for programs under {allocator.name}")
