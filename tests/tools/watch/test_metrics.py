"""`tenure run --metrics`."""

import json
import os
import signal
import socket
import sys
import time
import urllib.error
from contextlib import ExitStack
from pathlib import Path

import pytest
from launching import MIB, run, start, wait_until
from watching import (
    LEAK_LINE,
    SHOWN,
    answers,
    fetch,
    find_port,
    numbers_of,
    scrape,
    serve,
    write_cgroup,
)

# Where a recording's header has its state, and two of them.
HEADER_STATE = 12
OPEN, DISK_FULL = 0, 2


def test_each_process_has_series_which_its_replacement_takes_over(tenure: Path, tmp_path: Path):
    cgroup = write_cgroup(tmp_path, 300, 1000)
    with serve(tenure, tmp_path, "--limit", "1G", env=cgroup) as service:
        first, second = service.fork(2)
        before = numbers_of(service.port)
        assert before[service.process.pid] == "1"
        live = f'tenure_live_bytes{{process="{before[first]}",device="host"}}'
        old = scrape(service.port)
        os.kill(first, signal.SIGUSR1)
        wait_until(lambda: scrape(service.port)[live] >= old[live] + 8 * MIB, "it has grown")
        service.ask(f"os.kill({first}, 9), os.waitpid({first}, 0)")
        (third,) = service.fork(1)
        after = numbers_of(service.port)
        new = scrape(service.port)
    assert (after[third], after[second]) == (before[first], before[second])
    assert new.keys() == old.keys()
    assert new[live] < old[live] + 4 * MIB
    assert new["tenure_processes"] == 3
    assert new['tenure_limit_bytes{process="1",device="host"}'] == 1 << 30
    assert new['tenure_process_resident_bytes{process="1"}'] > MIB
    assert (new["tenure_cgroup_used_bytes"], new["tenure_cgroup_limit_bytes"]) == (300, 1000)
    assert not any("owner" in series or "verdict" in series for series in new)


def test_a_refusal_counts_after_its_process_has_gone(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path, "--limit", "64M") as service:
        assert service.ask("ctypes.CDLL(None).malloc(1 << 30), os.system('true')") == "(0, 0)"
        scrape(service.port)
        service.ask("ctypes.CDLL(None).malloc(1 << 30), os.execvp('sh', ['sh', '-c', 'echo; cat'])")
        assert scrape(service.port)['tenure_refusals_total{device="host"}'] == 2


def test_a_recording_gives_the_lines_as_text(tenure: Path, tmp_path: Path):
    quoted = SHOWN.replace("\\", "\\\\").replace('"', '\\"')
    labels = f'{{line="{tmp_path}/{quoted}:{LEAK_LINE}",function="leak"}}'
    with serve(tenure, tmp_path, "--record", "run.tnr") as service:
        service.ask("leak(400)")
        wait_until(lambda: "tenure_owner_bytes" + labels in scrape(service.port), "it is named")
        found = scrape(service.port)
    assert found["tenure_owner_bytes" + labels] == pytest.approx(50 * MIB, rel=0.02)
    assert found["tenure_owner_growth_bytes_per_second" + labels] > 0
    assert found['tenure_report_verdict{verdict="growing"}'] == 1
    assert sum(series.startswith("tenure_owner_bytes") for series in found) <= 10


@pytest.mark.parametrize(
    ("state", "age_s", "reason"),
    [
        (OPEN, 100, "nothing has been recorded for over a minute"),
        (OPEN, -1000, "its recorder was killed"),
        (DISK_FULL, -1000, "the disk was full"),
    ],
)
def test_a_recording_that_has_stopped_gives_no_verdict_and_no_lines(
    tenure: Path, tmp_path: Path, state: int, age_s: int, reason: str
):
    with serve(tenure, tmp_path, "--record", "run.tnr") as service:
        service.ask("grow()")
        top = [tenure, "top", str(service.process.pid)]
        wait_until(lambda: " in grow" in run(top).output, "the block is recorded")
        copy = bytearray((tmp_path / "run.tnr").read_bytes())
        copy[HEADER_STATE] = state
        (tmp_path / "stopped").write_bytes(copy)
        os.utime(tmp_path / "stopped", (0, time.time() - age_s))
        (tmp_path / "stopped").rename(tmp_path / "run.tnr")
        wait_until(lambda: "tenure_report_timestamp_seconds" in scrape(service.port), "it is read")
        found = scrape(service.port)
        shown = run(top).check().output
    assert found['tenure_report_verdict{verdict="cannot_tell"}'] == 1
    assert not any("owner" in series for series in found)
    assert reason in shown
    assert " in grow" not in shown


def test_as_process_1_it_serves_and_leaves_the_recording_whole(tenure: Path, tmp_path: Path):
    container = ["unshare", "--pid", "--ipc", "--mount-proc", "--kill-child"]
    if run([*container, "true"]).status != 0:
        pytest.skip("cannot make namespaces")
    port = find_port()
    flags = ["--metrics", str(port), "--record", "run.tnr"]
    with start([*container, tenure, "run", *flags, "sh", "-c", "read x"], cwd=tmp_path) as first:
        wait_until(lambda: answers(port) and numbers_of(port) == {1: "1"}, "it has a label")
        wait_until(lambda: "tenure_report_timestamp_seconds" in scrape(port), "it is read")
        first.communicate("\n")
    report = run([tenure, "report", "--json", "run.tnr"], cwd=tmp_path).check()
    assert json.loads(report.output)["notes"] == []


def test_stalled_and_wrong_clients_hold_nobody_up(tenure: Path, tmp_path: Path):
    with serve(tenure, tmp_path) as service, ExitStack() as clients:
        address = ("127.0.0.1", service.port)
        for sent in b"", b"GET /met", b"\0" * 999, b"GET /metrics HTTP/1.1\r\n\r\n" * 999:
            clients.enter_context(socket.create_connection(address)).sendall(sent)
        assert scrape(service.port)["tenure_processes"] == 1
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(service.port, "/")
        for _ in range(200):
            clients.enter_context(socket.create_connection(address))
        clients.close()
        assert scrape(service.port)["tenure_processes"] == 1


def listeners_on(port: int) -> list[str]:
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return [row[1][:8] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]


def test_a_bare_port_is_on_loopback_and_is_free_again_for_a_restart(tenure: Path):
    port = find_port()
    inner = f"{tenure} run --quiet true; ls /proc/self/fd; read line"
    for _ in range(2):
        with start([tenure, "run", "sh", "-c", inner], {"TENURE_METRICS": str(port)}) as shell:
            assert [shell.stdout.readline() for _ in range(4)] == ["0\n", "1\n", "2\n", "3\n"]
            assert listeners_on(port) == ["0100007F"]
            assert answers(port)
            output, errors = shell.communicate("\n")
            assert output == ""
            assert "cannot" not in errors
    wait_until(lambda: not listeners_on(port), "the watcher has ended")


def test_a_daemon_is_watched_after_its_starter_has_ended(tenure: Path):
    port = find_port()
    daemon = "import os; os.fork() or input()"
    with start([tenure, "run", "--metrics", str(port), sys.executable, "-Sc", daemon]) as starter:
        starter.wait()
        wait_until(lambda: len(numbers_of(port)) == 1, "the daemon has a label")


def test_a_port_in_use_stops_the_run(tenure: Path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run([tenure, "run", "--metrics", str(port), "echo", "started"])
    assert (result.status, result.output) == (125, "")
    assert result.notes == [
        f"tenure run: --metrics '{port}': cannot listen on 127.0.0.1:{port}: Address already in use"
    ]


@pytest.mark.parametrize("address", ["0", "65536", "http://localhost:9464", "localhost", "::1:80"])
def test_a_bad_address_stops_the_run(tenure: Path, address: str):
    result = run([tenure, "run", "echo", "started"], {"TENURE_METRICS": address})
    assert (result.status, result.output) == (2, "")
    assert result.notes == [
        f"tenure run: TENURE_METRICS '{address}': not a port from 1 to 65535, or HOST:PORT"
    ]
