"""Chains in each Python, through PyTorch and Arrow, and in runs that take a while."""

import pytest
from asking import ask, check_forks, check_holders, serving, why


def find_python(build, name):
    python = build.folder / f"pythons/{name}/bin/python{name}"
    if not python.exists():
        pytest.skip(f"needs scripts/make-pythons.sh {build.folder}/pythons")
    return python


@pytest.mark.parametrize("check", [check_holders, check_forks])
@pytest.mark.parametrize("name", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_each_python(build, name, check):
    check(build, find_python(build, name))


@pytest.mark.parametrize("name", ["3.10", "3.14t"])
def test_another_python_is_told(build, name):
    script = "import sys; print('ready', flush=True); sys.stdin.readline()"
    with serving(
        build, "-c", script, python=find_python(build, name), env={"TENURE_WHY": "1"}
    ) as process:
        assert "chains need CPython 3.11" in why(build, process.pid).output


def test_graphs_and_views_of_pytorch_and_arrow(build):
    script = """
import sys, numpy, pyarrow, torch
weight = torch.ones(1 << 20, requires_grad=True)
losses = [weight.exp().sum() for _ in range(4)]
rows = [torch.ones(1024, 1024)[0] for _ in range(4)]
rank2, rank3, rank4, rank5, rank6 = (torch.ones(*[2] * n, 1 << 20 - n) for n in range(1, 6))
previews = [pyarrow.array(numpy.ones(1 << 19), pyarrow.float32()).slice(5, 10) for _ in range(4)]
print("ready", flush=True)
sys.stdin.readline()
"""
    with serving(build, "-c", script) as process:
        found = ask(build, process.pid)
    expected = {
        "__main__.weight (Tensor, 4.0 MiB)": None,
        "__main__.losses (list of 4) -> Tensor, 4 B -> autograd graph"
        " -> memory, 4.0 MiB": "autograd",
        "__main__.rows (list of 4) -> Tensor, a 4.0 KiB view -> its base, 4.0 MiB": "view",
        "__main__.previews (list of 4) -> FloatArray -> arrow::NumericArray, a slice of 10 rows"
        " -> memory, 2.0 MiB": "view",
    }
    assert expected.items() <= found.items(), "\n".join(found)
    ranks = {text: cause for text, cause in found.items() if text.startswith("__main__.rank")}
    assert list(ranks.values()) == [None] * 5, ranks
    assert "__main__.rank4 (Tensor, 4.0 MiB)" in ranks


def test_a_busy_process_survives_many_questions(build):
    """Its threads allocate, fork and collect while the snapshots are taken."""
    script = """
import gc, os, select, sys, threading
kept = bytearray(30 << 20)
def churn():
    table = {}
    while True:
        for i in range(5000):
            table[i] = [{"a": str(i)}, bytearray(i * 30 % 100_000)] if i % 50 == 0 else {i}
        table.clear()
        gc.collect()
for _ in range(2):
    threading.Thread(target=churn, daemon=True).start()
print("ready", flush=True)
while not select.select([0], [], [], 0.3)[0]:
    child = os.fork() or os._exit(7)
    assert os.wait() == (child, 7 << 8)
"""
    with serving(build, "-W", "ignore", "-c", script) as process:
        for _ in range(40):
            assert "__main__.kept (bytearray, 30 MiB)" in why(build, process.pid).output
        assert process.communicate("\n") == ("", "")
