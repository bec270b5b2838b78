"""Records programs, and reads the result through record_dump."""

import json
import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from types import SimpleNamespace

import pytest
from launching import Build, Command, Result, Variables, run, start, wait_until

PROGRAMS = Path(__file__).parent / "programs"
# Offsets in a recording.
HEADER_START_NS, HEADER_STEP_NS = 24, 40
ESTIMATED = {"small", "mapping", "shared", "file", "thread_stack", "copied"}


def on_small_disk(folder: Path, size: str, script: str, command: Command) -> Command:
    """Runs `script` in `folder`, on a disk of its own, with `command` as its arguments."""
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("needs the right to mount a small file system")
    prefix = f"mount -t tmpfs -o size={size} none '{folder}' && cd '{folder}' || exit"
    return ["unshare", "--mount", "sh", "-c", f"{prefix}\n{script}", "sh", *command]


class Recording:
    """Every record is an object with the keys that dump.c prints."""

    def __init__(self, lines: str) -> None:
        self.info, *self.records = (
            json.loads(line, object_hook=lambda keys: SimpleNamespace(**keys))
            for line in lines.splitlines()
        )
        # Sampled and measured objects are kept apart from the exact ones.
        self.estimates = [each for each in self.records if getattr(each, "type", "") in ESTIMATED]
        self.records = [each for each in self.records if getattr(each, "type", "") not in ESTIMATED]
        self.stacks = [stack.frames for stack in self.all("stack")]

    def all(self, kind: str, **wanted: object) -> list[SimpleNamespace]:
        return [
            record
            for record in self.records
            if record.kind == kind and wanted.items() <= vars(record).items()
        ]

    def one(self, kind: str, **wanted: object) -> SimpleNamespace:
        (record,) = self.all(kind, **wanted)
        return record

    def frames(self, size: int) -> list[SimpleNamespace]:
        """The stack of the only allocation of that size."""
        return self.stacks[self.one("allocate", size=size).stack]

    def python_frames(self, size: int) -> list[tuple[str, int, str]]:
        def decode(text: str) -> str:
            return text.encode("latin-1").decode(errors="surrogateescape")

        return [
            (decode(frame.file), frame.line, decode(frame.function))
            for frame in self.frames(size)
            if frame.python
        ]

    def owned(
        self, kind: str, process: int = 0, until_ns: int | None = None
    ) -> list[SimpleNamespace]:
        """The sampled or measured objects of a process, by default at its tear-down or its end."""
        if until_ns is None:
            marks = self.all("teardown", process=process) + self.all("end", process=process)
            until_ns = marks[0].time_ns if marks else 1 << 63
        found = {}
        for each in self.estimates:
            if (each.type, each.process) == (kind, process) and each.time_ns <= until_ns:
                if each.kind == "allocate":
                    assert each.id not in found
                    found[each.id] = each
                else:
                    del found[each.id]
        return list(found.values())

    def by_line(self, kind: str, file: str = "<string>", **which: int) -> Counter[int]:
        """The bytes of those, by their innermost line in `file`."""
        sizes = Counter()
        for each in self.owned(kind, **which):
            lines = [frame.line for frame in self.stacks[each.stack] if frame.file == file]
            sizes[lines[0] if lines else 0] += each.size
        return sizes

    def live(self, process: int = 0) -> list[SimpleNamespace]:
        """What a process had not freed by its end. No address may be in use twice."""
        blocks = {}
        for record in self.records:
            if record.kind == "allocate" and record.process == process:
                assert record.id not in blocks
                blocks[record.id] = record
            elif record.kind == "free" and record.process == process:
                blocks.pop(record.id, None)
        return list(blocks.values())


@dataclass(frozen=True)
class Recorder:
    build: Build
    path: Path

    def program(self, name: str) -> Path:
        return self.build.folder / "tests/tools/collect" / name

    def command(self, *command: str | Path, flags: str = "") -> list[str | Path]:
        tenure, verb, *rest = self.build.tenure_run(*command, flags=f"--quiet {flags}")
        return [tenure, verb, "--record", self.path, *rest]

    def run(self, *command: str | Path, flags: str = "", env: Variables | None = None) -> Result:
        return run(self.command(*command, flags=flags), env, self.path.parent)

    def read(self) -> Recording:
        return Recording(run([self.program("record_dump"), self.path]).check().output)

    def report(self) -> dict:
        tenure = self.build.folder / "bin" / "tenure"
        return json.loads(run([tenure, "report", self.path, "--json"]).check().output)

    def earlier(self) -> list[Recording]:
        """The recordings that were set aside, oldest first."""
        paths = sorted(self.path.parent.glob(f"{self.path.name}.*Z"))
        return [Recorder(self.build, path).read() for path in paths]

    def find_collector(self) -> int:
        """The one that has the file open. It may start later than the program."""
        found = []

        def search() -> bool:
            for folder in Path("/proc").glob("[0-9]*"):
                with suppress(OSError):
                    if (folder / "comm").read_text() == "tenure-record\n" and self.path in (
                        each.readlink() for each in (folder / "fd").iterdir()
                    ):
                        found.append(int(folder.name))
            return bool(found)

        wait_until(search, f"something writes to {self.path}")
        return found[0]

    @contextmanager
    def collector_stopped(self) -> Iterator[None]:
        collector = self.find_collector()
        os.kill(collector, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(collector, signal.SIGCONT)

    def read_when_complete(self) -> Recording:
        wait_until(lambda: self.read().info.warning == "", "the recording is complete")
        return self.read()

    def record(
        self, *command: str | Path, flags: str = "", env: Variables | None = None
    ) -> Recording:
        """For a program that exits after all of its children, so the file is complete at once."""
        assert self.run(*command, flags=flags, env=env).check().errors == ""
        recording = self.read()
        assert recording.info.warning == ""
        return recording

    def subject(self, case: str, flags: str = "") -> Recording:
        return self.record(self.program("record_subject"), case, flags=flags)

    def python(self, source: str) -> Recording:
        return self.record(sys.executable, "-S", "-c", source)

    @contextmanager
    def start(self, *command: str | Path, flags: str = "") -> Iterator[Popen[str]]:
        """Starts a program, and waits for its first line."""
        with start(self.command(*command, flags=flags)) as process:
            assert process.stdout.readline() == "ready\n"
            yield process
