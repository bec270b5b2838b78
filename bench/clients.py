#!/usr/bin/env python3
"""Concurrent clients for the servers of servers.py, in a process that is not measured.

Usage: clients.py SOCKET. For each line "SEED COUNT" of its input it sends that many requests, and
prints one JSON line: for each request, its milliseconds and the number that it was answered with.
"""

import http.client
import json
import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from models import draw_texts

CLIENTS = 4
TIMEOUT_SECONDS = 120


def post(address: str, body: str) -> tuple[float, Any]:
    start = time.perf_counter()
    connection = http.client.HTTPConnection("localhost")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.settimeout(TIMEOUT_SECONDS)
        connection.sock.connect(address)
        connection.request("POST", "/", body)
        response = connection.getresponse()
        answer = response.read()
    milliseconds = (time.perf_counter() - start) * 1000
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"the server answered {response.status}: {answer!r}")
    return milliseconds, json.loads(answer)


def ask(address: str, body: str) -> tuple[float, float]:
    milliseconds, rows = post(address, body)
    return milliseconds, sum(abs(value) for row in rows for value in row)


def main(address: str) -> None:
    with ThreadPoolExecutor(CLIENTS) as clients:
        for line in sys.stdin:
            seed, count = map(int, line.split())
            rng = random.Random(seed)
            bodies = [json.dumps(draw_texts(rng, 4, 40)) for _ in range(count)]
            print(json.dumps(list(clients.map(partial(ask, address), bodies))), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: clients.py SOCKET")
    main(sys.argv[1])
