"""The soft limit on real servers whose workers leak."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from launching import start, wait_until
from watching import answers, fetch, find_port, scrape

APPLICATION = """
import os, time
weights = b"w" * (100 << 20)
kept = []
def leak():
    time.sleep(0.02)
    kept.append(b"x" * (16 << 10))
    return str(os.getpid()).encode()
def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [leak()]
async def asgi(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": leak()})
"""
SERVERS = {
    "gunicorn": "gunicorn --workers 3 --bind 127.0.0.1:{port} application:wsgi",
    "gunicorn-preload": "gunicorn --preload --workers 3 --bind 127.0.0.1:{port} application:wsgi",
    "uvicorn": "uvicorn --workers 3 --port {port} --lifespan off --no-access-log application:asgi",
}


@pytest.mark.parametrize("server", SERVERS)
def test_workers_are_replaced_one_by_one_and_no_request_fails(
    tenure: Path, tmp_path: Path, server: str
):
    (tmp_path / "application.py").write_text(APPLICATION)
    port, metrics = find_port(), find_port()
    # The shell stays, so the master is not the top process.
    shell = f"{sys.executable} -m {SERVERS[server].format(port=port)} 2>log & echo $!; wait"
    flags = ["--limit", "256M", "--soft-limit", "45%", "--metrics", str(metrics)]
    is_over = Event()

    def load() -> set[str]:
        pids = set()
        while not is_over.is_set():
            pids.add(fetch(port, "/"))
        return pids

    def count_signals() -> float:
        time.sleep(0.5)
        return scrape(metrics)["tenure_soft_limit_signals_total"]

    with start([tenure, "run", *flags, "sh", "-c", shell], cwd=tmp_path) as top:
        master = int(top.stdout.readline())
        wait_until(lambda: answers(port, "/"), "the server answers")
        with ThreadPoolExecutor() as threads:
            clients = [threads.submit(load) for _ in range(4)]
            try:
                wait_until(lambda: count_signals() >= 4, "four workers have been replaced")
            finally:
                is_over.set()
        served = set().union(*(client.result() for client in clients))
        signalled = [top.stderr.readline().split("worker ")[1].split(",")[0] for _ in range(4)]
        os.kill(master, 0)
        assert scrape(metrics)['tenure_refusals_total{device="host"}'] == 0
    assert len(set(signalled)) == 4
    assert set(signalled) <= served
