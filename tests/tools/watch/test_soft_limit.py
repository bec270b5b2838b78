"""`tenure run --soft-limit`, on a small server. test_replacement.c has the rules."""

import os
import signal
from pathlib import Path

import pytest
from launching import run, wait_until
from watching import scrape, serve, write_cgroup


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
