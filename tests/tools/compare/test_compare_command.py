"""`tenure compare`, on programs whose memory and fate are known."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from checkout import BUILD

HERE = BUILD / "tests/tools/compare"
SUBJECT = HERE / "compare_subject"
ALLOCATOR = HERE / "libcompare_allocator.so"
BYSTANDER = HERE / "libcompare_bystander.so"
ONCE = ("--rounds", "1", "--no-warm-up")
GLIBC_ONCE = (*ONCE, "--only", "glibc")
# Sets $who in a shell.
WHO = "case $LD_PRELOAD in *tenure-preload*) who=tenure;; ?*) who=mine;; *) who=glibc;; esac; "
THREE = ("--only", "glibc,tenure", "--peer", f"mine={ALLOCATOR}")


@pytest.fixture
def compare(tenure, tmp_path):
    def run(*arguments, status=0, **variables):
        done = subprocess.run(
            [tenure, "compare", *arguments],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], **variables},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def measure(compare):
    def run(*arguments, **keywords):
        results = json.loads(compare("--json", *arguments, **keywords).stdout)
        return {each["name"]: each for each in results["allocators"]}

    return run


def holds(figure, mib):
    """With room for the programs themselves."""
    return mib <= figure["median"] / 2**20 < mib + 12


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    return Path(f"/proc/{int(pid)}").exists()


def test_a_brief_peak_is_seen_and_a_command_that_never_pauses_has_no_idle_figure(measure):
    glibc = measure(*GLIBC_ONCE, SUBJECT, "+64", "-", "w1300")["glibc"]
    assert holds(glibc["peak_bytes"], 64)
    assert glibc["idle_bytes"] is None
    assert glibc["seconds"]["median"] >= 1.3
    assert glibc["cpu_seconds"]["median"] >= 1.3


def test_idle_memory_is_that_of_the_last_pause_and_not_of_what_follows(measure):
    steps = ["+16", "s1500", "+16", "w200", "s2500", "+64", "w100"]
    glibc = measure(*GLIBC_ONCE, SUBJECT, *steps)["glibc"]
    assert holds(glibc["idle_bytes"], 32)
    assert holds(glibc["peak_bytes"], 96)


def test_a_tree_adds_up_with_shared_pages_once(measure):
    glibc = measure(*GLIBC_ONCE, SUBJECT, "+48", "f", "f", "+16", "s3000")["glibc"]
    assert holds(glibc["peak_bytes"], 48 + 4 * 16)
    assert holds(glibc["idle_bytes"], 48 + 4 * 16)


def test_a_vfork_child_does_not_double_its_parent(measure):
    assert holds(measure(*GLIBC_ONCE, SUBJECT, "+48", "v")["glibc"]["peak_bytes"], 48)


def test_a_daemon_is_counted_and_stopped(measure, tmp_path):
    script = f"(setsid {SUBJECT} +32 s600000 & echo $! >pid); {SUBJECT} +32 s2000"
    assert holds(measure(*GLIBC_ONCE, "sh", "-c", script)["glibc"]["peak_bytes"], 64)
    assert not is_running((tmp_path / "pid").read_text())


def test_a_server_is_measured_without_its_clients_and_then_stopped(measure, tmp_path):
    server = f"{SUBJECT} +48 s300; echo $$ >up; exec {SUBJECT} +24 s600000"
    load = f"test -s up && {SUBJECT} +96 s500 && ({SUBJECT} +96 s600000 &)"
    options = ("--ready", "test -s up", "--load", load, "--idle", "1s")
    glibc = measure(*GLIBC_ONCE, *options, "sh", "-c", server)["glibc"]
    assert holds(glibc["peak_bytes"], 48)
    assert holds(glibc["idle_bytes"], 24)
    assert glibc["seconds"]["median"] >= 0.5
    assert not is_running((tmp_path / "up").read_text())


def test_each_runs_in_every_place_and_ratios_pair_the_rounds(measure, tmp_path):
    script = WHO + f"echo $who >>order; exec {SUBJECT} +$((8 + 2 * $(wc -l <order)))"
    results = measure(*THREE, "--rounds", "3", "sh", "-c", script)
    warm_up, *order = (tmp_path / "order").read_text().split()
    assert (warm_up, len(order)) == ("glibc", 9)
    for i in range(3):
        assert set(order[i::3]) == set(order[3 * i : 3 * i + 3]) == set(results)
    ours, base = results["mine"]["peak_bytes"], results["glibc"]["peak_bytes"]
    ratios = [a / b for a, b in zip(ours["rounds"], base["rounds"], strict=True)]
    expected = {"median": statistics.median(ratios), "least": min(ratios), "most": max(ratios)}
    assert ours["ratio"] == pytest.approx(expected, rel=1e-4)
    assert ours["median"] == statistics.median(ours["rounds"])


def test_every_allocator_that_takes_part_is_loaded_and_the_rest_are_named(compare, tmp_path):
    results = json.loads(compare("--json", *ONCE, "sh", "-c", "cat /proc/$$/maps >>maps").stdout)
    names = {each["name"] for each in results["allocators"] + results["left_out"]}
    assert names == {"glibc", "tcmalloc", "jemalloc", "jemalloc-tuned", "mimalloc", "tenure"}
    libraries = [each["library"] for each in results["allocators"] if each["library"]]
    for library in [*libraries, "libtenure-preload.so"]:
        assert library in (tmp_path / "maps").read_text()


def test_variables_reach_only_their_own_allocator(compare, tmp_path):
    peer = tmp_path / "libmimalloc-next.so"
    peer.write_bytes(ALLOCATOR.read_bytes())
    tunables = "glibc.malloc.arena_max=1:glibc.pthread.rseq=0"
    variables = {"MALLOC_ARENA_MAX": "1", "TENURE_KEEP": "2s", "MIMALLOC_PURGE_DELAY": "0"}
    variables |= {"MALLOC_CONF": "narenas:1", "MINE": "kept"}
    compare(
        *(*ONCE, "--only", "glibc,tenure", "--peer", peer),
        *("sh", "-c", "n=$(ls | wc -l); env >$n"),
        LD_PRELOAD=f"{ALLOCATOR} {BYSTANDER}",
        GLIBC_TUNABLES=tunables,
        **variables,
    )
    glibc, tenure, added = (
        dict(line.split("=", 1) for line in (tmp_path / name).read_text().splitlines())
        for name in "123"
    )
    assert glibc.keys() & variables == {"MINE", "MALLOC_ARENA_MAX"}
    assert tenure.keys() & variables == {"MINE", "TENURE_KEEP"}
    assert added.keys() & variables == {"MINE", "MIMALLOC_PURGE_DELAY"}
    assert glibc["GLIBC_TUNABLES"] == tunables
    assert tenure["GLIBC_TUNABLES"] == added["GLIBC_TUNABLES"] == "glibc.pthread.rseq=0"
    assert glibc["LD_PRELOAD"] == str(BYSTANDER)
    assert added["LD_PRELOAD"] == f"{peer}:{BYSTANDER}"
    assert tenure["LD_PRELOAD"].endswith(f"libtenure-preload.so:{BYSTANDER}")


def test_a_failure_is_named_and_the_others_go_on(compare, measure):
    script = WHO + r"seq 500000; printf 'oh \033[2J\n' >&2; "
    script += "case $who in glibc) exit 7;; mine) kill -9 $$;; esac"
    text = compare(*THREE, "--rounds", "2", "sh", "-c", script, status=1).stdout
    assert "glibc failed in the warm-up: the command exited with status 7" in text
    assert "mine failed in round 1: the command was killed by signal 9" in text
    assert "  | 500000\n  | oh \\x1b[2J\n" in text
    assert len(text.splitlines()) < 30
    assert re.search(r"^tenure +[\d.]+ +[\d.]+ +[\d.]+ +-$", text, re.MULTILINE)
    results = measure(*THREE, *ONCE, "sh", "-c", script, status=1)
    assert results["glibc"]["failure"]["exit_status"] == 7
    assert results["mine"]["failure"]["signal"] == 9
    assert results["mine"]["seconds"] is None
    assert results["tenure"]["failure"] is None


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--timeout", "100ms", "sleep", "600"], "the run reached --timeout"),
        (["--load", "exit 3", "sleep", "600"], "the load exited with status 3"),
        (["--load", "sleep 600", "true"], "the server exited early with status 0"),
        (
            ["--ready", "false", "--load", "true", "--timeout", "300ms", "sleep", "600"],
            "the run reached --timeout",
        ),
    ],
)
def test_a_run_that_goes_wrong_says_how(measure, arguments, reason):
    assert measure(*GLIBC_ONCE, *arguments, status=1)["glibc"]["failure"]["reason"] == reason


def test_output_is_hidden_unless_asked_for(compare):
    command = ("sh", "-c", "echo noise; echo noise >&2")
    done = compare(*GLIBC_ONCE, *command)
    assert "noise" not in done.stdout + done.stderr
    done = compare(*GLIBC_ONCE, "--show-output", *command)
    assert (done.stdout.count("noise"), done.stderr.count("noise")) == (0, 2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_process(tenure, tmp_path, number):
    stubborn = "trap '' TERM INT; " if number == signal.SIGINT else ""
    script = stubborn + "mkdir first && exit; (setsid sleep 600 & echo $! >new); echo $$ >>new; "
    script += "mv new pids; exec sleep 600"
    with subprocess.Popen(
        [tenure, "compare", "--only", "glibc", "--no-warm-up", "sh", "-c", script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((tmp_path / "pids").exists)
        os.killpg(process.pid, number)
        assert process.wait(60) == -number
        pids = (tmp_path / "pids").read_text().split()
        if number == signal.SIGINT:
            assert not any(map(is_running, pids))
            assert b"Medians of 1 round:" in process.stdout.read()
        wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no command to run"),
        (["no-such-program"], "no-such-program: command not found"),
        ([__file__], "not an executable file"),
        (["--rounds", "0", "true"], "from 1 to 1000"),
        (["--only", "glibc,", "true"], "unknown allocator ''"),
        (["--only", "glibc,glibc", "true"], "two allocators are called 'glibc'"),
        (["--idle", "1s", "true"], "--idle needs --load"),
        (["--timeout", "soon", "true"], "--timeout 'soon'"),
        (["--peer", "x=missing.so", "true"], "'missing.so': No such file"),
        (["--peer", BYSTANDER, "true"], "does not serve malloc"),
        (["--peer", __file__, "true"], "cannot be loaded"),
    ],
)
def test_bad_usage_is_refused(compare, arguments, message):
    assert message in compare(*arguments, status=2).stderr


def test_an_added_peer_can_be_the_baseline(measure):
    peers = ("--peer", f"other={ALLOCATOR}", "--peer", f"mine={ALLOCATOR}")
    results = measure(*ONCE, "--only", "mine,glibc", *peers, "true")
    assert list(results) == ["mine", "glibc", "other"]
