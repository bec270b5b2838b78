"""A program makes a model, and ends.

Verdict: not growing
"""

import torch

layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 24)
