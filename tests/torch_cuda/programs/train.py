"""Trains for a while, with the leak that the argument names, and prints PyTorch's own figures."""

import collections
import json
import os
import sys
import time

import torch

leak = sys.argv[1]
rank = int(os.environ.get("RANK", "0"))
device = torch.device("cuda", rank)
torch.cuda.set_device(device)
layers = [torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 256)]
model = torch.nn.Sequential(*layers).to(device)  # weights
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    leak = leak if rank == 1 else "none"
optimizer = torch.optim.Adam(model.parameters())
replay = collections.deque(maxlen=20)
kept = []


def step():
    pinned = torch.empty(64, 256, pin_memory=True)  # pinned
    batch = pinned.to(device, non_blocking=True)  # batch
    output = model(batch)  # output
    loss = (output - batch).square().mean()  # loss
    optimizer.zero_grad()
    loss.backward()  # backward
    if "RANK" in os.environ:
        torch.distributed.all_reduce(model[0].bias.grad)
    optimizer.step()
    replay.append(batch.repeat(4, 1))  # replay
    if leak == "losses":
        kept.append((model(batch) - batch).square().mean())  # validation
    elif leak == "outputs":
        kept.append(output.detach())
    elif leak == "gradients":
        kept.append(model[0].weight.grad)
    elif leak == "pinned":
        kept.append(pinned)


for _ in range(int(sys.argv[2])):
    step()
    time.sleep(0.008)
figures = {
    "rank": rank,
    "allocated": torch.cuda.memory_allocated(),
    "reserved": torch.cuda.memory_reserved(),
    "peak": torch.cuda.max_memory_allocated(),
    "peak_reserved": torch.cuda.max_memory_reserved(),
}
os.write(1, json.dumps(figures).encode() + b"\n")
