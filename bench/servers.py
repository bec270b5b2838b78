#!/usr/bin/env python3
"""Pretrained models behind real servers. Each answers a list of texts with a row for each.

`gunicorn 'servers:reranker()'` serves a reranker. Run as a script, this serves embeddings with
uvicorn, has clients.py send bursts of requests, and prints the JSON line of workloads.py with
the latencies' percentiles.
"""

import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import finish
from workloads import Step, measure

BURSTS = 12
REQUESTS_PER_BURST = 20


def reranker() -> Callable[[dict[str, Any], Callable[..., Any]], list[bytes]]:
    """A WSGI application that scores each text against a question."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name).eval()

    def answer(request: dict[str, Any], respond: Callable[..., Any]) -> list[bytes]:
        texts = json.load(request["wsgi.input"])
        questions = ["How are objects freed?"] * len(texts)
        inputs = tokenizer(questions, texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            scores = model(**inputs).logits.tolist()
        respond("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(scores).encode()]

    return answer


def embedder() -> Any:
    """An ASGI application that runs the model on a pool of threads, as FastAPI does."""
    import torch
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.responses import JSONResponse
    from starlette.routing import Route
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    def embed(texts: list[str]) -> Any:
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return model(**inputs).last_hidden_state.mean(dim=1).tolist()

    async def answer(request: Any) -> Any:
        return JSONResponse(await run_in_threadpool(embed, await request.json()))

    # The first call changes the tokenizer's settings, which threads must not do at once.
    embed(["warm up"])
    return Starlette(routes=[Route("/", answer, methods=["POST"])])


def serve_with_uvicorn(address: str, latencies_ms: list[float]) -> tuple[Step, int]:
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(embedder(), log_level="warning"))
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    clients = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("clients.py"), address],
        env={**os.environ, "LD_PRELOAD": ""},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def send(seed: int, count: int) -> Any:
        print(seed, count, file=clients.stdin, flush=True)
        line = clients.stdout.readline() if clients.stdout else ""
        return json.loads(line) if line else sys.exit("the clients failed")

    def step(rng: random.Random) -> float:
        answers = send(rng.getrandbits(32), REQUESTS_PER_BURST)
        latencies_ms.extend(milliseconds for milliseconds, _ in answers)
        return float(sum(value for _, value in answers))

    # Once this is answered, both sides have started.
    send(0, 1)
    return step, BURSTS


def measure_uvicorn() -> dict[str, float]:
    latencies_ms: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(lambda: serve_with_uvicorn(f"{folder}/socket", latencies_ms), seed=1)
    percentiles = statistics.quantiles(latencies_ms, n=100, method="inclusive")
    return {**figures, "median_ms": percentiles[49], "p99_ms": percentiles[98]}


if __name__ == "__main__":
    finish(measure_uvicorn())
