"""Runs programs with Tenure and without it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
DEADLINE_S = 120

Command = Sequence[str | Path]
Variables = Mapping[str, str | Path]


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    errors: str

    @property
    def notes(self) -> list[str]:
        """The lines that Tenure wrote."""
        return [line for line in self.errors.splitlines() if line.startswith("tenure")]

    def check(self) -> "Result":
        assert self.status == 0, f"exit status {self.status}\n{self.output[-4000:]}{self.errors}"
        return self


@contextmanager
def start(
    command: Command, env: Variables | None = None, cwd: Path | None = None
) -> Iterator[subprocess.Popen[str]]:
    """Starts a program on pipes, free of the caller's settings, and kills it if the test fails."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("TENURE_", "LD_PRELOAD", "PYTHONPATH", "GIT_"))
    }
    with subprocess.Popen(
        command,
        env={**inherited, "PYTHONDONTWRITEBYTECODE": "1", **(env or {})},
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="backslashreplace",
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def run(
    command: Command,
    env: Variables | None = None,
    cwd: Path | None = None,
    stdin: str = "",
    timeout_s: float = DEADLINE_S,
) -> Result:
    with start(command, env, cwd) as process:
        output, errors = process.communicate(stdin, timeout_s)
    return Result(process.returncode, output, errors)


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)


@dataclass(frozen=True)
class Build:
    """What a build folder holds."""

    folder: Path

    @property
    def preload(self) -> Path:
        return self.folder / "lib" / "libtenure-preload.so"

    def program(self, name: str) -> Path:
        return self.folder / "tests/agent" / f"launcher_{name}"

    def module(self, name: str) -> Path:
        return self.folder / "tests/agent" / f"liblauncher_{name}.so"

    def tenure_run(self, *command: str | Path, flags: str = "") -> Command:
        return [self.folder / "bin" / "tenure", "run", *flags.split(), "--", *command]
