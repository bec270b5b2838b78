"""A decoder's cache grows with each token, and goes with each prompt. The last is the longest.

Verdict: not growing
"""

import torch

torch.set_num_threads(1)
project = torch.nn.Linear(1024, 1024)
with torch.no_grad():
    for length in (300, 150, 400, 250, 350, 200, 500):
        keys = torch.zeros(16, 1024)
        for _ in range(length):
            keys = torch.cat([keys, project(keys[-1:])])
            torch.softmax(keys @ keys[-1], 0)
