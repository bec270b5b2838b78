#!/usr/bin/env python3
"""A PyTorch server that answers bursts of requests of changing shape, with idle gaps between.

Usage: bursty.py GAP_SECONDS MEASURED_BURSTS. With BENCH_MALLOC_TRIM=1 it calls malloc_trim after
each answer. Prints one JSON line: latency, memory at the end of the gaps, and a result checksum.
"""

import ctypes
import os
import random
import statistics
import sys
import time
from collections.abc import Callable

from measuring import finish, status_mib, wait_for_turn

WARM_UP_BURSTS = 3
REQUESTS_PER_BURST = 34


def load_model() -> Callable[[], float]:
    """A transformer encoder. The result answers the next request of a seeded sequence."""
    import torch

    torch.manual_seed(0)
    rng = random.Random(1)
    layer = torch.nn.TransformerEncoderLayer(256, nhead=8, dim_feedforward=1024, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, num_layers=2)
    model = torch.nn.Sequential(torch.nn.Embedding(8000, 256), encoder).eval()

    def answer() -> float:
        tokens = torch.randint(0, 8000, (rng.randint(1, 8), rng.randint(16, 256)))
        with torch.inference_mode():
            return float(model(tokens)[:, 0].abs().mean())

    return answer


def serve(gap_seconds: float, measured_bursts: int) -> dict[str, float]:
    answer = load_model()
    wait_for_turn()
    trim = ctypes.CDLL(None).malloc_trim if os.environ.get("BENCH_MALLOC_TRIM") == "1" else None
    latencies_ms = []
    gap_ends_mib = []
    checksum = 0.0
    for burst in range(WARM_UP_BURSTS + measured_bursts):
        if burst > 0:
            time.sleep(gap_seconds)
        gap_ends_mib.append(status_mib("VmRSS"))
        for _ in range(REQUESTS_PER_BURST):
            start = time.perf_counter()
            checksum += answer()
            latencies_ms.append((time.perf_counter() - start) * 1000)
            if trim is not None:
                trim(ctypes.c_size_t(0))
    measured_ms = latencies_ms[WARM_UP_BURSTS * REQUESTS_PER_BURST :]
    return {
        "median_ms": statistics.median(measured_ms),
        "p99_ms": statistics.quantiles(measured_ms, n=100, method="inclusive")[-1],
        "idle_mib": statistics.median(gap_ends_mib[WARM_UP_BURSTS:]),
        "peak_mib": status_mib("VmHWM"),
        "checksum": checksum,
    }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: bursty.py GAP_SECONDS MEASURED_BURSTS")
    finish(serve(float(sys.argv[1]), int(sys.argv[2])))
