"""oneDNN keeps an object for each shape of input, in a cache that is bounded and soon full.

Verdict: not growing
"""

import random

import torch

random.seed(0)
torch.set_num_threads(1)
channels = (3, 16, 24, 32, 40, 48, 56, 64)
model = torch.nn.Sequential(*map(torch.nn.Conv2d, channels, channels[1:], [3] * 7))
with torch.no_grad():
    for _ in range(250):
        model(torch.rand(2, 3, 16, random.randint(64, 700)))  # ALLOCATES
