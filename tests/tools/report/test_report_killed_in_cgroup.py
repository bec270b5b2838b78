"""Kills by Debian's kernel under QEMU, in real cgroups of 128 MiB."""

import json
import re

import pytest
from guest import add, boot
from launching import Build
from reporting import PROGRAMS, marked, where

CAUSES = ("leak", "request", "workers")
LIMIT_BYTES = 128 << 20
# The words are the case's name, whether the kernel kills the whole cgroup, and the command.
ATTEMPT = """
attempt() {
  group=/sys/fs/cgroup/$1; mkdir $group
  echo 128M >$group/memory.max; echo $2 >$group/memory.oom.group
  echo "<$1>"
  sh -c "echo 0 >$group/cgroup.procs; exec $3" 2>&1 | cat
  if [ -e /$1 ]; then
    echo "<text>"; tenure report /$1; echo "<json>"; tenure report /$1 --json
  fi 2>/dev/null
  echo "</$1>"
}
"""
CASES = [
    *(
        f"attempt {cause}-{scope} {is_whole}"
        f" 'tenure run --record /{cause}-{scope} -- runs_out {cause} 150'"
        for cause in CAUSES
        for is_whole, scope in enumerate(("worker", "whole"))
    ),
    "attempt unrecorded 0 'tenure run -- runs_out request 150'",
    # All of a cgroup that is under half full gets a plain SIGKILL.
    "(sleep 3; echo 1 >/sys/fs/cgroup/plain/cgroup.kill) &",
    "attempt plain 0 'tenure run --record /plain -- runs_out leak 40'",
]


@pytest.fixture(scope="module")
def console(build_dir, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    add(root, build_dir / "tests/tools/report/report_runs_out", "/bin/runs_out")
    text = boot(Build(build_dir), root, "\n".join([ATTEMPT, *CASES]))
    root.with_suffix(".txt").write_text(text)
    return text


def read_case(console, name):
    """What the run printed, and the report as text and as JSON."""
    found = re.search(f"<{name}>\n(.*)<text>\n(.*)<json>\n(.*)</{name}>", console, re.DOTALL)
    assert found, console
    return found[1], found[2], json.loads(found[3])


def check_cause(kill, cause):
    assert (kill["cause"]["kind"], kill["limit_bytes"]) == (cause, LIMIT_BYTES), kill["sentences"]
    line = marked(PROGRAMS / "runs_out.c", f"/* {'model' if cause == 'workers' else cause} */")
    assert where(kill["owners"][0]["frames"][0]) == line
    assert cause == "workers" or where(kill["cause"]["frames"][0]) == line


@pytest.mark.parametrize("cause", CAUSES)
def test_a_worker_is_killed_and_the_run_and_the_report_say_why(console, cause):
    printed, text, result = read_case(console, f"{cause}-worker")
    check_cause(result["kill"], cause)
    victim = int(re.search(r"victim (\d+)", printed)[1])
    assert result["kill"]["pid"] == victim
    assert text.startswith(f"Killed for lack of memory: process {victim} ")
    assert text.splitlines()[:4] == result["kill"]["sentences"]
    assert all(f"tenure: {line}\n" in printed for line in text.splitlines()[:4]), printed


@pytest.mark.parametrize("cause", CAUSES)
def test_the_whole_cgroup_is_killed_and_the_report_says_why(console, cause):
    printed, text, result = read_case(console, f"{cause}-whole")
    assert "victim" not in printed
    assert re.match("(Probably k|K)illed for lack of memory", text), text
    check_cause(result["kill"], cause)


def test_with_no_recording_the_summary_names_the_victim_and_the_limit(console):
    printed = re.search("<unrecorded>(.*)</unrecorded>", console, re.DOTALL)[1]
    victim = re.search(r"victim (\d+)", printed)[1]
    assert f"for lack of memory (limit: 128 MiB), probably process {victim}," in printed


def test_a_plain_sigkill_of_the_whole_cgroup_is_not_called_that(console):
    _, text, result = read_case(console, "plain")
    assert (result["kill"], result["complete"]) == (None, False)
    assert "lack of memory" not in text
