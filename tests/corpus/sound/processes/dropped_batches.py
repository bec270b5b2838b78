"""Batches come from a DataLoader's workers through shared memory, and are dropped.

Verdict: not growing
"""

import time

import torch
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)


class Images(Dataset):
    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.full((3, 96, 96), float(index))


for _ in range(2):
    for batch in DataLoader(Images(), batch_size=16, num_workers=2):
        batch.mean().item()
        time.sleep(0.02)
