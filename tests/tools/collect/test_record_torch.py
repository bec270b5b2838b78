"""PyTorch, whose operators run without the GIL and whose launcher starts the workers."""

import sys
from pathlib import Path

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
