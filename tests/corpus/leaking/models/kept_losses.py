"""Validation without no_grad keeps each loss, with the activations in its graph.

Verdict: growing
Kept by: losses
"""

import torch

torch.set_num_threads(1)
first, second = torch.nn.Linear(256, 2048), torch.nn.Linear(2048, 1)
losses = []
for _ in range(150):
    hidden = torch.relu(first(torch.rand(128, 256)))  # ALLOCATES
    losses.append(second(hidden).square().mean())
