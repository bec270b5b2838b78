"""A leak of small objects is a fiftieth of a process that holds weights and makes temporaries.

Verdict: growing
Kept by: audit
"""

import numpy as np

weights = [np.ones((1024, 4096), np.float32) for _ in range(24)]
audit = {}
for request in range(400):
    hidden = np.maximum(weights[request % 24][:256], 0)
    audit[request] = [f"{request}:{i}:{hidden[0, i]}" * 8 for i in range(150)]  # ALLOCATES
