"""Training keeps each loss with its graph, and a longer evaluation of the same model follows.

Verdict: growing
Kept by: history
"""

import torch

torch.set_num_threads(1)
first, second = torch.nn.Linear(256, 2048), torch.nn.Linear(2048, 1)


def predict() -> torch.Tensor:
    hidden = torch.relu(first(torch.rand(128, 256)))  # ALLOCATES
    return second(hidden)


history = []
for _ in range(150):
    history.append(predict().square().mean())
with torch.no_grad():
    for _ in range(600):
        predict()
