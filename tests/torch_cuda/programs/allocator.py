"""Uses PyTorch's allocator in the way that the argument names."""

import json
import sys
import time

import torch

MIB = 1 << 20
kept = []


def take(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")  # take


def work(seconds=1.5):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        take(MIB)
        time.sleep(0.01)


def profile():
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profiler:
        kept.extend([take(3 * MIB), torch.empty(MIB)])
        take(12)
    name = "device" if hasattr(profiler.events()[0], "device_memory_usage") else "cuda"
    events = [
        [event.name, event.cpu_memory_usage, getattr(event, f"{name}_memory_usage")]
        for event in profiler.events()
        if event.name in ("aten::empty", "[memory]")
    ]
    print(json.dumps({"events": events, "stats": torch.cuda.memory_stats()}))


def leak():
    while True:
        kept.append(take(6 * MIB))
        time.sleep(0.01)


def step():
    work()
    kept.extend(take(300 * MIB) for _ in range(4))


def fragmentation():
    work()
    take(600 * MIB)
    kept.append(take(30 * MIB))
    take(600 * MIB)


def cost():
    """Takes a turn for each line of input, and prints the nanoseconds that a tensor took."""
    empty, device = torch.empty, torch.device("cuda")

    def turn(depth):
        if depth > 0:
            return turn(depth - 1)
        start = time.thread_time_ns()
        for _ in range(2000):
            empty(1024, device=device)
        return (time.thread_time_ns() - start) / 2000

    for _ in sys.stdin:
        print(turn(20), flush=True)


globals()[sys.argv[1]]()
