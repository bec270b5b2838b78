"""`tenure run --soft-limit`, on a small server. test_replacement.c has the rules."""

import os
import signal
import sys
from pathlib import Path

import pytest
from launching import Build, run, start, wait_until
from watching import MASTER, Service, answers, find_port, scrape, serve, write_cgroup


def test_a_full_cgroup_gets_the_chosen_signal_sent_to_the_worker_that_grows(
    tenure: Path, tmp_path: Path
):
    variables = {**write_cgroup(tmp_path, 850, 1000), "TENURE_SOFT_LIMIT": "80%"}
    with serve(tenure, tmp_path, "--soft-signal", "usr2", env=variables) as service:
        growing, _ = service.fork(2)

        def is_signalled() -> bool:
            # Growth before it has settled counts as loading, so it rests in between.
            service.ask("grow(), time.sleep(2)")
            os.kill(growing, signal.SIGUSR1)
            service.ask("time.sleep(2)")
            return scrape(service.port)["tenure_soft_limit_signals_total"] == 1

        wait_until(is_signalled, "a worker is signalled")
        assert service.ask("os.wait()") == str((growing, signal.SIGUSR2.value))
        assert f"signal 12 to worker {growing}, which grew by " in service.process.stderr.readline()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--soft-limit 80", "--soft-limit '80': not a share from 1% to 99%"),
        ("--soft-limit 100%", "not a share"),
        ("--soft-limit nan%", "not a share"),
        ("--soft-limit 1G --soft-signal TREM", "--soft-signal 'TREM': not TERM"),
        ("--soft-limit 1G --soft-signal 0", "not TERM"),
        ("--soft-signal TERM", "there is no soft limit"),
    ],
)
def test_a_bad_setting_stops_the_run(tenure: Path, flags: str, complaint: str):
    result = run([tenure, "run", *flags.split(), "echo", "started"])
    assert (result.status, result.output) == (2, "")
    (note,) = result.notes
    assert complaint in note


@pytest.mark.parametrize(("limit", "warnings"), [("auto", 1), ("1G", 0)])
def test_a_share_of_no_limit_is_pointed_out(tenure: Path, tmp_path: Path, limit: str, warnings):
    (tmp_path / "memory.max").write_text("max")
    command = [tenure, "run", "--quiet", "--limit", limit, "--soft-limit", "80%", "true"]
    result = run(command, {"TENURE_CGROUP": tmp_path}).check()
    assert result.errors.count("has no effect") == warnings


def test_under_the_preload_it_acts_although_the_metrics_failed(build_dir: Path):
    variables = {"TENURE_METRICS": "nowhere", "TENURE_SOFT_LIMIT": "1M"}
    variables["LD_PRELOAD"] = Build(build_dir).preload
    with start([sys.executable, "-Sc", MASTER], variables) as process:
        assert process.stderr.readline().endswith("; the program runs without metrics\n")
        service = Service(process, 0)
        growing, _ = (int(service.ask("fork()")) for _ in range(2))

        def has_ended() -> bool:
            service.ask(f"time.sleep(4), os.kill({growing}, signal.SIGUSR1), time.sleep(1)")
            return service.ask("os.waitpid(-1, os.WNOHANG)") == str((growing, signal.SIGTERM.value))

        wait_until(has_ended, "the worker is signalled")


@pytest.mark.parametrize(("limit", "name"), [("85", "TERM"), ("1G", "TREM")])
def test_under_the_preload_a_bad_one_leaves_the_metrics(build_dir: Path, limit: str, name: str):
    port = find_port()
    variables = {
        "TENURE_SOFT_LIMIT": limit,
        "TENURE_SOFT_SIGNAL": name,
        "TENURE_METRICS": str(port),
    }
    with start(["cat"], {**variables, "LD_PRELOAD": Build(build_dir).preload}) as process:
        assert process.stderr.readline().endswith("; the program runs without a soft limit\n")
        wait_until(lambda: answers(port), "the metrics are served")
