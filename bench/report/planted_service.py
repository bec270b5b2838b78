"""A service of sentence embeddings with ten leaks of different kinds, each of 20 KiB a request.

Usage: planted_service.py REQUESTS [sound]. It serves on the loopback, and is its own client. Each
leaking line ends in LEAK and a name. With `sound`, all is let go of after each request.
"""

import ctypes
import json
import mmap
import random
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
SIZE = 20 * 1024
WORDS = " ".join(topics.values()).split()
IS_SOUND = "sound" in sys.argv

torch.set_num_threads(1)
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME).eval()
libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
kept: list[Any] = []
HEADER = b"x" * (SIZE // 10 - 1)
RECORD_COUNT = SIZE // (sys.getsizeof({"request": 0, "token": 0}) + 8)
STRING_COUNT = SIZE // (sys.getsizeof("x" * 100) + 8)
FLOAT_COUNT = SIZE // (sys.getsizeof(0.5) + 8)


def keep_objects(number: int, embedding: torch.Tensor) -> None:
    values = embedding.repeat(2)[:FLOAT_COUNT]
    kept.append([{"request": number, "token": i} for i in range(RECORD_COUNT)])  # LEAK dicts
    kept.append([f"{number:050}{i:050}" for i in range(STRING_COUNT)])  # LEAK strings
    kept.append(values.tolist())  # LEAK floats
    kept.append(torch.ones(SIZE // 4))  # LEAK small tensor
    kept.append(np.ones(SIZE // 8)[:4])  # LEAK view of an array
    kept.append(pa.repeat(1.5, SIZE // 8))  # LEAK Arrow array
    if number % 5 == 0:
        kept.append(torch.ones(5 * SIZE // 4))  # LEAK large tensor


def keep_raw_memory() -> None:
    copies = [0] * 10
    for i in range(10):
        copies[i] = libc.strdup(HEADER)  # LEAK malloc in C
    for copy in copies if IS_SOUND else []:
        libc.free(ctypes.c_void_p(copy))
    private = mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE)  # LEAK mapping
    shared = mmap.mmap(-1, SIZE, flags=mmap.MAP_SHARED)  # LEAK shared memory
    private[:] = shared[:] = bytes(SIZE)
    kept.extend((private, shared))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with torch.inference_mode():
            states = model(**tokenizer(request["text"], return_tensors="pt")).last_hidden_state
        embedding = states[0].mean(0)
        keep_objects(request["number"], embedding)
        keep_raw_memory()
        if IS_SOUND:
            kept.clear()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(embedding.tolist()).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    rng = random.Random(1)
    for number in range(int(sys.argv[1])):
        start = rng.randrange(len(WORDS) - 30)
        text = " ".join(WORDS[start : start + rng.randint(5, 30)])
        body = json.dumps({"number": number, "text": text}).encode()
        with opener.open(f"http://127.0.0.1:{server.server_port}/", body) as response:
            response.read()


if __name__ == "__main__":
    main()
