"""A running total keeps the small nodes of every step's autograd graph.

Verdict: growing
Kept by: total
"""

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1))
total = 0
for _ in range(3000):
    loss = model(torch.rand(64, 64)).square().mean()  # ALLOCATES
    model.zero_grad()
    loss.backward()
    total += loss  # ALLOCATES
