"""Reads a DataLoader with forked workers while other threads allocate, after freeing 512 MiB.

Prints, as JSON, a digest of the batches and how much more the fullest worker held than the
process did before it had a cache.
"""

import hashlib
import json
import re
import threading
from pathlib import Path

import torch


def resident_mib():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        image = torch.rand(3, 128, 128, generator=torch.Generator().manual_seed(index))
        return image, resident_mib()


def allocate_until(stop):
    while not stop.is_set():
        torch.ones(1 << 20).add(1)


torch.set_num_threads(1)
stop = threading.Event()
for _ in range(2):
    threading.Thread(target=allocate_until, args=[stop]).start()
loader = torch.utils.data.DataLoader(Images(), 4, num_workers=2, multiprocessing_context="fork")
digest = hashlib.sha256()
before_mib = worker_mib = resident_mib()
try:
    for _ in range(3):
        torch.ones(512 << 20, dtype=torch.uint8)
        for images, residents in loader:
            digest.update(images.numpy())
            worker_mib = max(worker_mib, int(residents.max()))
finally:
    stop.set()
print(json.dumps({"digest": digest.hexdigest(), "worker_extra_mib": worker_mib - before_mib}))
