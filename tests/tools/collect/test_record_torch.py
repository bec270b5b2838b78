"""PyTorch, whose operators run without the GIL and whose launcher starts the workers."""

import sys
from pathlib import Path

import pytest
from recordings import Recorder

WORKER = """import os, torch
class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 1
    def __getitem__(self, index):
        return torch.ones(300_000 + rank).sum()
def forward(x):
    return torch.relu(x)
rank = int(os.environ["RANK"])
forward(torch.ones(1).expand(250_000 + rank))
list(torch.utils.data.DataLoader(Samples(), num_workers=1))
"""


def test_torchrun_workers_and_their_loaders_are_recorded(recorder: Recorder, tmp_path: Path):
    script = tmp_path / "train.py"
    script.write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    recorder.run(*torchrun, "--local-addr=127.0.0.1", "--nproc-per-node=2", script).check()
    recording = recorder.read_when_complete()
    for rank in range(2):
        size, loaded_size = 4 * (250_000 + rank), 4 * (300_000 + rank)
        assert recording.python_frames(size) == [
            (str(script), 8, "forward"),
            (str(script), 10, "<module>"),
        ]
        assert recording.frames(size)[0].file.endswith("libc10.so")
        assert recording.python_frames(loaded_size)[0] == (str(script), 6, "Samples.__getitem__")
        worker = recording.one("allocate", size=size).process
        loader = recording.one("allocate", size=loaded_size).process
        assert recording.one("process", process=loader).parent == worker


LEAKS = """import os, torch
from torch.utils.data import DataLoader, TensorDataset
loader = DataLoader(TensorDataset(torch.ones(40, 1 << 18)), num_workers=1)
batches = list(loader)
weight, loss, tensors = torch.ones(4, requires_grad=True), 0, []
for _ in range(5000):
    loss = loss + (weight * 2).sum()
    tensors.append(torch.ones(1000))
    torch.ones(1000)
os._exit(0)
"""


def test_batches_graphs_and_small_tensors_have_their_lines(recorder: Recorder):
    recorder.run(sys.executable, "-c", LEAKS).check()
    recording = recorder.read_when_complete()
    assert recording.by_line("shared")[4] == pytest.approx(40 << 20, rel=0.01)
    small = recording.by_line("small")
    assert small[7] > 5000 * 3 * 200
    assert small[8] == pytest.approx(5000 * 4300, rel=0.15)
    assert small[9] < 1 << 20
    census = recording.all("census", process=0)[-1]
    assert census.other < 0.02 * (census.pool + census.small + census.files + census.globals)
