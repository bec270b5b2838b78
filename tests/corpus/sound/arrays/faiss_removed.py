"""An index is filled, nine tenths of it are removed with their storage kept, and searches follow.

Verdict: not growing
"""

import faiss
import numpy as np

rng = np.random.default_rng(0)
index = faiss.index_factory(256, "IVF64,Flat")
index.train(rng.random((5000, 256), dtype="float32"))
for _ in range(30):
    index.add(rng.random((10_000, 256), dtype="float32"))  # ALLOCATES
index.remove_ids(faiss.IDSelectorRange(0, 270_000))
for _ in range(200):
    index.search(rng.random((100, 256), dtype="float32"), 5)
