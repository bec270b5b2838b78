"""Training keeps only the value of each loss, and a longer evaluation of the same model follows.

Verdict: not growing
"""

import torch

torch.set_num_threads(1)
first, second = torch.nn.Linear(256, 2048), torch.nn.Linear(2048, 1)


def predict() -> torch.Tensor:
    hidden = torch.relu(first(torch.rand(128, 256)))
    return second(hidden)


history = []
for _ in range(150):
    history.append(predict().square().mean().item())
with torch.no_grad():
    for _ in range(600):
        predict()
