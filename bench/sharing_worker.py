"""One worker of sharing.py.

Usage: sharing_worker.py MODEL FOLDER, or `save FOLDER` to write BERT's file there.
It loads the model itself, as under `uvicorn --workers`, and obeys commands on a socket in FOLDER.
"""

import gc
import hashlib
import os
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Client, Connection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TOKEN_COUNT = 32

Model = Callable[[NDArray[np.int64]], bytes]


def load_onnx(_: Path) -> Model:
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(path, options)

    def answer(ids: NDArray[np.int64]) -> bytes:
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return bytes(session.run(None, inputs)[0].tobytes())

    return answer


def save_bert(folder: Path) -> None:
    import torch
    from transformers import AutoModel

    torch.save(
        AutoModel.from_pretrained("google-bert/bert-base-uncased").eval(), folder / "bert.pt"
    )


def load_bert(folder: Path, quantizes: bool = False) -> Model:
    import torch

    model = torch.load(folder / "bert.pt", weights_only=False)
    if quantizes:
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, inplace=True)

    def answer(ids: NDArray[np.int64]) -> bytes:
        with torch.inference_mode():
            return bytes(model(torch.from_numpy(ids)).last_hidden_state.numpy().tobytes())

    return answer


MODELS: dict[str, Callable[[Path], Model]] = {
    "onnx-minilm": load_onnx,
    "bert": load_bert,
    "bert-int8": lambda folder: load_bert(folder, quantizes=True),
}


def answer_request(model: Model, seed: int) -> tuple[str, float]:
    ids = np.random.default_rng(seed).integers(1000, 30000, (1, TOKEN_COUNT))
    start = time.perf_counter()
    answer = model(ids)
    seconds = time.perf_counter() - start
    return hashlib.sha256(answer).hexdigest(), seconds


def read_clocks(schedstat: int) -> tuple[float, float]:
    """The time, and the time without this thread's waits for a core. Reads again after a wait."""
    while True:
        waited_ns = os.pread(schedstat, 100, 0).split()[1]
        now = time.perf_counter()
        if waited_ns == os.pread(schedstat, 100, 0).split()[1]:
            return now, now - int(waited_ns) / 1e9


def watch_for_pauses(driver: Connection) -> list[float]:
    """The longest turn of a loop that takes a large block and sleeps 1 ms, by each of those clocks.

    A stopped thread waits for no core, so the second has all of a pause, and the first also has
    whatever else the machine runs.
    """
    with open("/proc/thread-self/schedstat", "rb", 0) as schedstat:
        longest, before = [0.0, 0.0], read_clocks(schedstat.fileno())
        while not driver.poll(0.001):
            np.empty(4 << 20, np.uint8)
            now = read_clocks(schedstat.fileno())
            longest, before = [max(longest[i], now[i] - before[i]) for i in (0, 1)], now
    driver.recv()
    return longest


def answer_until_told(model: Model, driver: Connection) -> list[tuple[float, float]]:
    """How long each request takes, by each of those clocks."""
    answer_request(model, 0)  # The first is slow whatever the allocator.
    seconds: list[tuple[float, float]] = []
    with open("/proc/thread-self/schedstat", "rb", 0) as schedstat:
        while not driver.poll():
            before = read_clocks(schedstat.fileno())
            answer_request(model, len(seconds))
            now = read_clocks(schedstat.fileno())
            seconds.append((now[0] - before[0], now[1] - before[1]))
    driver.recv()
    return seconds


def serve(name: str, folder: Path) -> None:
    models = [MODELS[name](folder)]
    with Client(str(folder / "socket")) as driver:
        driver.send(os.getpid())
        while True:
            command = driver.recv()
            if command == "drop":
                models.clear()
                driver.send(gc.collect())
            elif command == "load":
                models.append(MODELS[name](folder))
                driver.send(None)
            elif command == "watch":
                driver.send(watch_for_pauses(driver))
            elif command == "answer":
                driver.send(answer_until_told(models[0], driver))
            else:
                driver.send(answer_request(models[0], command))


if __name__ == "__main__":
    if sys.argv[1] == "save":
        save_bert(Path(sys.argv[2]))
    else:
        serve(sys.argv[1], Path(sys.argv[2]))
