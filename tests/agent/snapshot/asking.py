"""Runs Python under Tenure, and asks it what keeps its memory."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen

from launching import Build, Result, Variables, run, start

HOLDERS = Path(__file__).parent / "programs/holders.py"
SECRET = "hunter2_correct_horse"
ITEMS = "(list of 20) -> bytes, 52 KiB"
CHAINS = {
    f"__main__.größe {ITEMS}": None,
    "__main__.by_key (dict of 1) -> dict of 1 -> list of 20 -> bytes, 52 KiB": None,
    f"__main__.service.seen {ITEMS}": None,
    f"__main__.slotted.rows {ITEMS}": None,
    f"__main__.Shared.common {ITEMS}": None,
    f"__main__.closure (function) -> its closure's enclosed {ITEMS}": None,
    f"__main__.defaulted (function) -> the default of chosen {ITEMS}": None,
    "__main__.cached (lru_cache) -> dict of 1 -> list of 20 -> bytes, 52 KiB": "cache",
    f"__main__.generator (generator) -> local paused in generate {ITEMS}": None,
    f"__main__.context (threading.local) -> .spans {ITEMS}": "thread_local",
    f"__main__.parsed.? {ITEMS}": None,
    f"__main__.assigned.? {ITEMS}": None,
    f"__main__.Settings.? {ITEMS}": None,
    f"__main__.? {ITEMS}": None,
    f"__main__.row.? {ITEMS}": None,
    f"__main__.slotted_row.? {ITEMS}": None,
    f"__main__.failure (ValueError) -> local doomed in fail {ITEMS}": "exception",
    f"local running in wait {ITEMS}": None,
    f"only garbage that waits for the collector -> Cycle -> .data {ITEMS}": "garbage",
}


@contextmanager
def serving(
    build: Build,
    *arguments: str | Path,
    python: str | Path = sys.executable,
    flags: str = "",
    env: Variables | None = None,
) -> Iterator[Popen[str]]:
    """The program says "ready" when it may be asked."""
    command = build.tenure_run(python, *arguments, flags=f"--quiet {flags}")
    with start(command, {"SECRET": SECRET, **(env or {})}) as process:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        yield process


def why(build: Build, pid: int | str, *flags: str) -> Result:
    return run([build.folder / "bin/tenure", "why", *flags, str(pid)])


def ask(build: Build, pid: int) -> dict[str, str | None]:
    """Each chain's cause, by its text."""
    (process,) = json.loads(why(build, pid, "--json").check().output)["processes"]
    return {chain["text"]: chain["cause"] for chain in process["kept_by"]}


def check_holders(build: Build, python: str | Path) -> None:
    with serving(build, HOLDERS, python=python) as process:
        found = ask(build, process.pid)
        assert {text: found.get(text, "missing") for text in CHAINS} == CHAINS, "\n".join(found)
        assert [cause for text, cause in found.items() if text.startswith("nothing ->")] == ["lost"]
        for flags in ([], ["--json"]):
            assert SECRET[:7] not in why(build, process.pid, *flags).check().output
        assert process.communicate("\n") == ("", "")
        assert process.returncode == 0


def check_forks(build: Build, python: str | Path) -> None:
    """CPython 3.12 and later warn of a fork in a process that has a second thread."""
    script = """
import logging, os, sys
kept = bytearray(9 << 20)
if os.fork() == 0:
    own = bytearray(30 << 20)
    print("ready", flush=True)
    sys.stdin.readline()
    os._exit(0)
os.wait()
"""
    with serving(build, "-W", "always", "-c", script, python=python) as process:
        why(build, process.pid).check()
        parent, child = json.loads(why(build, process.pid, "--json").check().output)["processes"]
        assert parent["kept_by"][0]["text"].startswith("__main__.kept (bytearray, 9.0 MiB)")
        assert child["kept_by"][0]["text"].startswith("__main__.own (bytearray, 30 MiB)")
        assert process.communicate("\n") == ("", "")


def report(build: Build, folder: Path, *command: str | Path, env: Variables | None = None) -> dict:
    """Records a program, however it ends."""
    path = folder / "run.tenure"
    run(
        build.tenure_run(*command, flags=f"--quiet --record {path}"),
        {"SECRET": SECRET, **(env or {})},
    )
    return json.loads(run([build.folder / "bin/tenure", "report", "--json", path]).check().output)


def holders_of(owners: list[dict]) -> list[str]:
    return [chain["steps"][0]["name"] for owner in owners[:1] for chain in owner["kept_by"]]
