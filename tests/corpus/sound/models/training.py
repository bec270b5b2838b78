"""Training keeps momentum from its first step, and each loss as a number.

Verdict: not growing
"""

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(6)))
momentum = {}
losses = []
for _ in range(300):
    loss = model(torch.rand(128, 256)).square().mean()
    model.zero_grad()
    loss.backward()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            momentum[name] = 0.9 * momentum.get(name, 0) + weight.grad
            weight -= 0.01 * momentum[name]
    losses.append(loss.item())
