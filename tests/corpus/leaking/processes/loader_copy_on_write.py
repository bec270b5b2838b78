"""Workers only read a list, yet copy its pages by counting references.

Verdict: growing
Kept by: rows
"""

import time

from torch.utils.data import DataLoader, Dataset


class Labels(Dataset):
    def __init__(self) -> None:
        self.rows = [f"{i:0400d}" for i in range(500_000)]  # ALLOCATES

    def __len__(self) -> int:
        return 1500

    def __getitem__(self, index: int) -> int:
        time.sleep(0.004)
        start = index // 3 * 1000
        return sum(len(row) for row in self.rows[start : start + 1000])


loader = DataLoader(Labels(), batch_size=None, num_workers=3, persistent_workers=True)
print(sum(loader))
time.sleep(5)
