"""A forward hook keeps the first row of each output, and with it the whole tensor.

Verdict: growing
Kept by: first_rows
"""

import torch

torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(6)))
first_rows = []
model[2].register_forward_hook(lambda module, inputs, output: first_rows.append(output[0]))
with torch.no_grad():
    for step in range(300):
        model(torch.rand(100 + step * 37 % 200, 256))  # ALLOCATES
