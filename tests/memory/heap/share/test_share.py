"""`tenure run --share`, from outside."""

import os
import re
import sys
from pathlib import Path

import pytest
from checkout import ROOT
from launching import run, start

SKIPPED = 77
WRONG_BYTES = 3
SCENARIOS = [
    pytest.param(name, flags, id=name)
    for source in sorted((Path(__file__).parent / "programs").glob("*.c"))
    for name, flags in re.findall(r'^SCENARIO\((\w+),\s+"(.*)"\)', source.read_text(), re.MULTILINE)
    if not name.startswith("_")
]
SYSTEM_SERVICE = " ".join(
    (ROOT / "tests/agent/system-service.txt").read_text().partition("\n")[2].split()
)


def complaints(errors):
    return [line for line in errors.splitlines() if line.startswith("tenure: not sharing memory")]


def ask(process, command):
    """The inode under the block of a process that runs `_hold`."""
    process.stdin.write(command)
    process.stdin.flush()
    return int(process.stdout.readline())


def under_filter(build, allowed, refused, command):
    result = run([build.program("filtered"), SYSTEM_SERVICE, "", "true"])
    if result.status == SKIPPED:
        pytest.skip(result.errors.strip())
    return [build.program("filtered"), f"{SYSTEM_SERVICE} {allowed}", refused, *command]


@pytest.mark.parametrize(("name", "flags"), SCENARIOS)
def test_scenario(build, scenarios, name, flags):
    result = run(build.tenure_run(scenarios, name, flags=flags))
    if result.status == SKIPPED:
        pytest.skip(result.errors.strip())
    assert len(complaints(result.check().errors)) == name.startswith("refuses")


def test_no_write_is_lost_under_stress(build, stress):
    result = run(build.tenure_run(stress, "1", "30", "asks", flags="--share")).check()
    assert not complaints(result.errors)


def test_the_stress_loses_writes_without_the_barrier(build, stress):
    result = run(build.tenure_run(stress, "1", "100000", "asks"), {"TENURE_SHARE": "manual"})
    assert result.status == WRONG_BYTES and "wrong bytes" in result.errors


def test_a_run_within_a_run_shares_nothing_with_it(build, scenarios):
    command = build.tenure_run(scenarios, "_hold", flags="--share")
    with start(command) as outer:
        of_outer = {"TENURE_PRIVATE_SHARE": outer.stdout.readline().split()[1]}
        inode = ask(outer, "s")
        child = {**of_outer, "TENURE_SHARE": "1", "LD_PRELOAD": build.preload}
        with start(command, of_outer) as nested, start([scenarios, "_hold"], child) as member:
            assert nested.stdout.readline() and member.stdout.readline()
            assert ask(member, "s") == inode != 0
            assert ask(nested, "s") not in (0, inode)


PYTHON_WORKERS = """
import multiprocessing, os, random, sys, time

def inode():
    return [line.split()[4] for line in open("/proc/self/maps") if "tenure-share" in line]

def work(results):
    weights = random.Random(1).randbytes(12 << 20)
    while not inode():
        time.sleep(0.02)
    results.put((inode()[0], weights == random.Random(1).randbytes(12 << 20)))
    time.sleep(600)

if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    results = context.SimpleQueue()
    for _ in range(2):
        context.Process(target=work, args=(results,), daemon=True).start()
    first, second = results.get(), results.get()
    print(first == second and first[1])
"""


def test_spawned_workers_share_with_no_privilege_under_a_filter(build, tmp_path):
    script = tmp_path / "workers.py"
    script.write_text(PYTHON_WORKERS)
    command = build.tenure_run(sys.executable, script, flags="--share")
    command = under_filter(build, "ptrace", "", command)
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *command]
    result = run(command).check()
    assert result.output == "True\n" and not complaints(result.errors)


@pytest.mark.parametrize(
    ("refused", "reason"), [("ptrace", "ptrace is forbidden"), ("", "system-call filter")]
)
def test_without_a_barrier_only_the_programs_own_call_shares(build, scenarios, refused, reason):
    command = build.tenure_run(scenarios, "_pair", flags="--share")
    with start(under_filter(build, "", refused, command)) as process:
        assert reason in process.stderr.readline()
        _, errors = process.communicate("")
    assert process.returncode == 0, errors
    assert not complaints(errors)


def test_manual_sharing_waits_for_the_call(build, scenarios):
    command = build.tenure_run(scenarios, "_pair")
    result = run(under_filter(build, "", "", command), {"TENURE_SHARE": "manual"}).check()
    assert not complaints(result.errors)


def test_checked_mode_says_why_it_does_not_share(build):
    result = run(build.tenure_run("sh", "-c", "/bin/true; /bin/true", flags="--share --check"))
    (line,) = complaints(result.check().errors)
    assert "--check" in line


FORKS = """
import os, time
weights = bytearray(12 << 20)
if os.fork() == 0:
    os._exit(0)
while len(os.listdir("/proc/self/task")) < 2:
    time.sleep(0.01)
"""


def test_the_thread_comes_back_after_python_has_counted_them(build):
    """From 3.12 on, os.fork warns if the process has a second thread."""
    python = build.folder / "pythons/3.13/bin/python3.13"
    command = [python if python.exists() else sys.executable, "-W", "always", "-c", FORKS]
    result = run(build.tenure_run(*command, flags="--share --quiet"), {"TENURE_WHY": "0"})
    assert result.check().errors == ""


def test_a_bad_setting_is_named(build):
    result = run([build.folder / "bin/tenure", "run", "true"], {"TENURE_SHARE": "yes"})
    assert "TENURE_SHARE 'yes'" in result.errors and "not 0, 1 or 'manual'" in result.errors


@pytest.mark.parametrize(("flags", "shared_mib"), [("--share", 12), ("", 0)])
def test_python_names_a_safe_moment(build, flags, shared_mib):
    script = "import os, tenure; weights = os.urandom(12 << 20); print(tenure.share() >> 20)"
    command = build.tenure_run(sys.executable, "-c", script, flags=flags)
    result = run(command, {"PYTHONPATH": build.folder / "python"}).check()
    assert int(result.output) == shared_mib
