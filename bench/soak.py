#!/usr/bin/env python3
"""An hour of load on gunicorn and uvicorn, each with four recycled workers and a planted leak.

Each runs twice on the bare preload: recorded and watched by Prometheus, and not. The twins get the
same bursts of requests in turn, so both meet the same noise. The exit status is 1 unless the alert
fires, the report names the line, the recording keeps its bound and every request is answered.
"""

import argparse
import http.client
import json
import os
import random
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from clients import CLIENTS, post
from models import draw_texts

SERVICE = Path(__file__).resolve().with_name("leaking_service.py")
RULES = Path(__file__).resolve().parents[1] / "share/prometheus/tenure-rules.yml"
LEAK_LINE = 1 + SERVICE.read_text().partition("# LEAKS")[0].count("\n")
REQUESTS_PER_WORKER = 600
RECORDING_BYTES = 4 << 20
COMMANDS = {
    "gunicorn": "--workers 4 --no-control-socket --max-requests {requests} --bind unix:{address}"
    " leaking_service:wsgi",
    "uvicorn": "--workers 4 --no-access-log --limit-max-requests {requests} --uds {address}"
    " leaking_service:asgi",
}


@dataclass
class Server:
    address: Path
    bursts_ms: list[list[float]] = field(default_factory=list)
    workers: set[int] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    def ask(self, body: str) -> float:
        try:
            milliseconds, answer = post(str(self.address), body)
        except (OSError, RuntimeError, http.client.HTTPException) as error:
            self.failures.append(repr(error))
            return float("inf")
        self.workers.add(answer["worker"])
        return milliseconds


@dataclass
class Twins:
    name: str
    recorded: Server
    plain: Server
    recordings: Path
    metrics_address: str
    most_bytes: int = 0
    alerts: dict[str, str] = field(default_factory=dict)


def find_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def running(command: list[str], variables: dict[str, str], log: Path) -> Iterator[None]:
    environment = {**os.environ, **variables}
    with (
        log.open("w") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


def start_twins(stack: ExitStack, build: Path, folder: Path, name: str) -> Twins:
    recorded, plain = Server(folder / f"{name}-recorded"), Server(folder / f"{name}-plain")
    twins = Twins(name, recorded, plain, folder / name, find_address())
    common = {
        "LD_PRELOAD": str(build / "lib/libtenure-preload.so"),
        "TENURE_LIMIT": "320M",
        "PYTHONPATH": str(SERVICE.parent),
        "OMP_NUM_THREADS": "1",
        "TOKENIZERS_PARALLELISM": "false",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    watched = {
        "TENURE_RECORD": str(twins.recordings),
        "TENURE_RECORD_MAX": str(RECORDING_BYTES),
        "TENURE_METRICS": twins.metrics_address,
    }
    for server, variables in ((recorded, common | watched), (plain, common)):
        values = {"requests": REQUESTS_PER_WORKER, "address": server.address}
        command = [
            sys.executable,
            "-m",
            name,
            *(w.format(**values) for w in COMMANDS[name].split()),
        ]
        stack.enter_context(running(command, variables, server.address.with_suffix(".log")))
    return twins


def start_prometheus(stack: ExitStack, build: Path, folder: Path, pairs: list[Twins]) -> str:
    jobs = [
        {"job_name": each.name, "static_configs": [{"targets": [each.metrics_address]}]}
        for each in pairs
    ]
    settings = {"global": {"scrape_interval": "15s"}, "rule_files": [str(RULES)]}
    (folder / "prometheus.yml").write_text(json.dumps({**settings, "scrape_configs": jobs}))
    address = find_address()
    command = [str(build / "prometheus/usr/bin/prometheus"), f"--web.listen-address={address}"]
    command += [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/series"]
    stack.enter_context(running(command, {}, folder / "prometheus.log"))
    return address


def note_alerts(address: str, pairs: list[Twins], minutes: float) -> None:
    with urllib.request.urlopen(f"http://{address}/api/v1/alerts") as reply:
        alerts = json.load(reply)["data"]["alerts"]
    for twins in pairs:
        for alert in alerts:
            if alert["state"] == "firing" and alert["labels"]["job"] == twins.name:
                said = f"after {minutes:.0f} min: {alert['annotations']['summary']}"
                twins.alerts.setdefault(alert["labels"]["alertname"], said)


def apply_load(pairs: list[Twins], prometheus: str, seconds: int) -> None:
    rng = random.Random(1)
    start = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        for second in range(seconds):
            bodies = [json.dumps(draw_texts(rng, 1, 32)) for _ in range(CLIENTS)]
            for twins in pairs:
                for server in rng.sample([twins.recorded, twins.plain], 2):
                    server.bursts_ms.append(list(clients.map(server.ask, bodies)))
                sizes = (each.stat().st_size for each in twins.recordings.glob("*.tenure"))
                twins.most_bytes = max(twins.most_bytes, sum(sizes))
            if second % 15 == 14:
                note_alerts(prometheus, pairs, second / 60)
            time.sleep(max(0.0, start + second + 1 - time.monotonic()))


def compare_latency(twins: Twins, percentile: int) -> str:
    """The interval comes from drawing bursts again, for both twins alike."""
    bursts = np.array([twins.recorded.bursts_ms, twins.plain.bursts_ms])
    count = bursts.shape[1]
    draws = np.random.default_rng(1).integers(count, size=(1000, count))
    again = np.array([np.percentile(bursts[:, draw], percentile, axis=(1, 2)) for draw in draws])
    low, high = np.percentile(again[:, 0] / again[:, 1], [2.5, 97.5])
    recorded, plain = np.percentile(bursts, percentile, axis=(1, 2))
    ratio = f"{recorded / plain:.3f} ({low:.3f} to {high:.3f})"
    return f"p{percentile}: {recorded:.1f} ms recorded, {plain:.1f} ms not: {ratio}"


def names_leak(report: dict[str, Any]) -> bool:
    frames = [frame for finding in report["growing"][:1] for frame in finding["frames"]]
    return any(frame["file"] == str(SERVICE) and frame["line"] == LEAK_LINE for frame in frames)


def judge(build: Path, twins: Twins) -> bool:
    command = [str(build / "bin/tenure"), "report", "--json", str(twins.recordings)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    recorded = twins.recorded
    checks = {
        "the alert fires": f"{SERVICE.name}:{LEAK_LINE} "
        in twins.alerts.get("TenureLineKeepsGrowing", ""),
        "the report names the line": names_leak(report),
        f"the recording keeps its bound ({twins.most_bytes} of {RECORDING_BYTES} bytes)": (
            twins.most_bytes <= RECORDING_BYTES
        ),
        f"no request fails {recorded.failures[:3]}": not recorded.failures,
    }
    requests = CLIENTS * len(recorded.bursts_ms)
    print(f"{twins.name}: {requests} requests, {len(recorded.workers)} workers in turn")
    lines = [report["verdict"], *(f"{name} {said}" for name, said in twins.alerts.items())]
    lines += [compare_latency(twins, 50), compare_latency(twins, 99)]
    lines += [f"{len(twins.plain.failures)} requests failed without recording"]
    lines += [f"{'yes' if passed else 'NO'}: {name}" for name, passed in checks.items()]
    print("".join(f"  {line}\n" for line in lines), flush=True)
    return all(checks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--seconds", type=int, default=3600, help="default: 3600")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    folder = build / time.strftime("soak-%Y%m%d-%H%M%S")
    folder.mkdir()
    print(f"logs and recordings go to {folder}", flush=True)
    with ExitStack() as stack:
        pairs = [start_twins(stack, build, folder, name) for name in COMMANDS]
        prometheus = start_prometheus(stack, build, folder, pairs)
        deadline = time.monotonic() + 300
        for server in (each for twins in pairs for each in (twins.recorded, twins.plain)):
            while len(server.workers) < CLIENTS:
                if time.monotonic() > deadline:
                    sys.exit(f"not all workers answer; see {server.address}.log")
                with ThreadPoolExecutor(CLIENTS) as clients:
                    list(clients.map(server.ask, ['["Ready?"]'] * CLIENTS))
                time.sleep(0.2)
            server.failures.clear()
        apply_load(pairs, prometheus, arguments.seconds)
    passes = [judge(build, twins) for twins in pairs]
    sys.exit(0 if all(passes) else 1)


if __name__ == "__main__":
    main()
