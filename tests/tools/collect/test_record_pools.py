"""The thread pools of real libraries, whose blocks go to the Python line that waits for them."""

import sys

import pytest
from frame_checks import MARK
from recordings import Recorder

# Each starts idle threads, and has its workers allocate under one line.
PREAMBLE = """import threading
for _ in range(8):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
ARROW = """import numpy, pyarrow, pyarrow.parquet
pyarrow.set_cpu_count(4)
columns = {f"c{i}": numpy.random.rand(300_000) for i in range(8)}
pyarrow.parquet.write_table(pyarrow.table(columns), "table.parquet", row_group_size=50_000)
for _ in range(5): pyarrow.parquet.read_table("table.parquet")
"""
OPENMP = """import torch
torch.set_num_threads(4)
rows = torch.rand(16, 100_000)
for _ in range(5): torch.topk(rows, 10)
"""
# The engine moves to a thread of its pool once backward calls are nested more than 60 deep.
AUTOGRAD = """import torch
torch.set_num_threads(1)
class Nest(torch.autograd.Function):
    @staticmethod
    def forward(context, x, depth):
        context.depth = depth
        return x.clone()
    @staticmethod
    def backward(context, gradient):
        with torch.enable_grad():
            x = torch.ones(1 if context.depth else 1_000_000, requires_grad=True)
            loss = (Nest.apply(x, context.depth - 1) if context.depth else x.sin()).sum()
        descend(loss)
        return gradient, None
def descend(loss): loss.backward()
descend(Nest.apply(torch.ones(1, requires_grad=True), 60).sum())
"""


@pytest.mark.parametrize(
    ("source", "line"),
    [(ARROW, 8), (OPENMP, 7), (AUTOGRAD, 18)],
    ids=["arrow", "openmp", "autograd"],
)
def test_workers_blocks_go_to_the_line_that_waits(recorder: Recorder, source: str, line: int):
    recorder.run(sys.executable, "-c", PREAMBLE + source).check()
    recording = recorder.read()
    main_thread = recording.all("allocate")[0].thread
    blocks = [each for each in recording.all("allocate", process=0) if each.thread != main_thread]
    blocks = [each for each in blocks if 200_000 < each.size < 8_000_000]
    right_bytes = 0
    for block in blocks:
        stack = recording.stacks[block.stack]
        lines = [frame.line for frame in stack if frame.file == "<string>"]
        if MARK in [frame.file for frame in stack] and lines[:1] == [line]:
            right_bytes += block.size
    assert right_bytes > 0.9 * sum(block.size for block in blocks) > 3_000_000
