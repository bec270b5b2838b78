"""Appends each step's loss to a list: with its graph attached, unless `detach` is given."""

import sys

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(256, 2048)
        self.second = torch.nn.Linear(2048, 1)

    def forward(self, inputs):
        hidden = torch.relu(self.first(inputs))  # leak
        return self.second(hidden)


model = Model()
losses = []
for _ in range(100):
    loss = model(torch.rand(128, 256)).square().mean()
    losses.append(loss.detach() if "detach" in sys.argv else loss)
