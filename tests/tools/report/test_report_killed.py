"""Kills for lack of memory. A folder stands in for the cgroup, and the test for the kernel."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from checkout import ROOT
from launching import start
from reporting import PROGRAMS, marked, report, report_json, where

MIB = 1 << 20
LIMIT_MIB = 96
# The program's cause, the MiB that it takes, the cgroup's kills, whether to record, and flags.
CASES = {
    "leak": ("leak", 88, 1, True),
    "request": ("request", 88, 1, True),
    "workers": ("workers", 88, 1, True),
    "outside": ("workers", 8, 1, True),
    "plain": ("request", 88, 0, True),
    "unrecorded": ("request", 88, 1, False),
    "unrecorded-plain": ("request", 88, 0, False),
    "quiet": ("request", 88, 1, False, "--quiet"),
    "quiet-plain": ("request", 88, 0, False, "--quiet"),
}


def show(folder, kills):
    texts = {
        "memory.stat": "inactive_file 0\n",
        "memory.max": LIMIT_MIB * MIB,
        "memory.current": (LIMIT_MIB - 1) * MIB,
        "memory.events": f"oom_kill {5 + kills}\n",
    }
    for name, text in texts.items():
        (folder / "next").write_text(str(text))
        (folder / "next").replace(folder / name)


@pytest.fixture(scope="module")
def runs(tenure, build_dir, tmp_path_factory):
    """By case: the recording, the victim's pid and the run's errors. They mostly sleep."""
    program = build_dir / "tests/tools/report/report_runs_out"

    def kill_in(folder, cause, mib, kills, is_recorded, *more):
        show(folder, 0)
        flags = ["--record", folder / "run"] if is_recorded else []
        command = [tenure, "run", *flags, *more, "--", program, cause, str(mib)]
        with start(command, {"TENURE_CGROUP": folder}) as process:
            victim = int(process.stdout.readline())
            show(folder, kills)
            os.kill(victim, signal.SIGKILL)
            return folder / "run", victim, process.communicate()[1]

    with ThreadPoolExecutor(len(CASES)) as pool:
        jobs = {
            name: pool.submit(kill_in, tmp_path_factory.mktemp(name), *case)
            for name, case in CASES.items()
        }
    return {name: job.result() for name, job in jobs.items()}


@pytest.mark.parametrize("cause", ["leak", "request", "workers", "outside"])
def test_the_run_and_the_first_lines_name_the_victim_and_the_cause(
    tenure, runs, cause, monkeypatch
):
    monkeypatch.chdir("/")  # As the recorder does: paths are shown from the working folder.
    path, victim, errors = runs[cause]
    kill = report_json(tenure, path)["kill"]
    assert (kill["cause"]["kind"], kill["pid"], kill["certain"]) == (cause, victim, True)
    assert (kill["limit_bytes"], kill["count"]) == (LIMIT_MIB * MIB, 1)
    first = report(tenure, path).splitlines()[:4]
    assert first == kill["sentences"]
    assert first[0].startswith(f"Killed for lack of memory: process {victim} ")
    assert [errors.count(f"tenure: {line}\n") for line in first[:2]] == [1, 1], errors
    if cause in ("leak", "request"):
        line = marked(PROGRAMS / "runs_out.c", f"/* {cause} */")
        assert where(kill["cause"]["frames"][0]) == where(kill["owners"][0]["frames"][0]) == line
        assert kill["cause"]["bytes"] == pytest.approx(77 * MIB, rel=0.15)
    manual = (ROOT / "docs/programs/killed.md").read_text()
    assert [key for key in [*kill, *kill["cause"]] if f"`{key}`" not in manual] == []


def test_the_page_has_the_same_sentences(tenure, runs, tmp_path):
    text = report(tenure, runs["leak"][0], "--html", tmp_path / "page.html")
    data = (tmp_path / "page.html").read_text().partition('{"kill":')[2]
    assert json.JSONDecoder().raw_decode(data.lstrip())[0] == text.splitlines()[:4]


def test_a_plain_sigkill_in_a_full_cgroup_is_not_called_that(tenure, runs):
    path, _, errors = runs["plain"]
    assert report_json(tenure, path)["kill"] is None
    assert "lack of memory" not in report(tenure, path) + errors + runs["unrecorded-plain"][2]


def test_with_no_recording_the_summary_names_the_victim_and_the_limit(runs):
    _, victim, errors = runs["unrecorded"]
    assert f"for lack of memory (limit: 96 MiB), probably process {victim}," in errors


def test_quiet_hides_the_summary_but_not_the_kill(runs):
    _, victim, errors = runs["quiet"]
    (line,) = errors.splitlines()
    assert f"for lack of memory (limit: 96 MiB), probably process {victim}," in line
    assert runs["quiet-plain"][2] == ""
