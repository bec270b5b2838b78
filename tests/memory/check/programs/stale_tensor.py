"""A NumPy view outlives the storage of the tensor that it was made from."""

import numpy as np
import torch

tensor = torch.ones(100_000)  # at: allocate
view = np.from_dlpack(tensor)
tensor.resize_(200_000)  # at: release
print(view.sum())  # at: read
