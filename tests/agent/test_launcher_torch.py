"""PyTorch programs under Tenure."""

import json
import sys
from pathlib import Path

from launching import run

TRAINING = """
import hashlib
import torch

torch.manual_seed(0)
model = torch.nn.TransformerEncoderLayer(128, 4, 512, batch_first=True)
optimizer = torch.optim.AdamW(model.parameters())
for length in (200, 31, 384, 97, 256):
    model(torch.rand(8, length, 128)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
weights = torch.nn.utils.parameters_to_vector(model.parameters())
print(hashlib.sha256(weights.detach().numpy()).hexdigest())
"""


def test_training_gives_identical_weights(build):
    command = [sys.executable, "-c", TRAINING]
    assert run(build.tenure_run(*command)).check().output == run(command).check().output


def test_forked_loader_workers_give_the_same_batches_and_pin_no_cache(build):
    command = [sys.executable, Path(__file__).parent / "programs" / "torch_loader.py"]
    plain = json.loads(run(command).check().output)
    pooled = json.loads(run(build.tenure_run(*command, flags="--keep forever")).check().output)
    assert pooled["digest"] == plain["digest"]
    assert pooled["worker_extra_mib"] < 256


def test_a_refusal_is_pytorchs_own_error_and_the_next_tensor_is_served(build):
    script = """
import torch
try:
    torch.ones(1 << 30, dtype=torch.uint8)
except RuntimeError as error:
    assert "allocate" in str(error)
    print(int(torch.ones(1 << 20).sum()))
"""
    command = build.tenure_run(sys.executable, "-c", script, flags="--quiet --limit 512M")
    result = run(command).check()
    assert int(result.output) == 1 << 20
    assert len(result.notes) == 1
