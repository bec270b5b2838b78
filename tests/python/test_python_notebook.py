"""The kernel that `python -m tenure.kernel` installs, driven as Jupyter drives it."""

import json
import os
import re
import sys
import time
from contextlib import contextmanager

import pytest
from jupyter_client.manager import start_new_kernel
from launching import MIB, run


@pytest.fixture
def install(build_dir, tmp_path, monkeypatch):
    variables = {
        "PYTHONPATH": build_dir / "python",
        "PATH": f"{build_dir / 'bin'}:{os.environ['PATH']}",
        "JUPYTER_DATA_DIR": tmp_path / "jupyter",
        "IPYTHONDIR": tmp_path / "ipython",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    command = [sys.executable, "-m", "tenure.kernel"]
    return lambda *arguments: run([*command, *arguments], variables, tmp_path)


@contextmanager
def kernel(name, folder):
    """Gives a function that runs a cell, and returns what it printed or raised."""
    manager, client = start_new_kernel(kernel_name=name, cwd=str(folder), startup_timeout=120)

    def run_cell(code):
        shown = []

        def take(message):
            shown.append(message["content"].get("text") or message["content"].get("evalue", ""))

        client.execute_interactive(code, output_hook=take, timeout=120)
        return "".join(shown)

    try:
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def test_results_in_out_are_growing_and_cells_have_their_numbers(install, build_dir, tmp_path):
    install("--", "--record", "notebook.tenure").check()
    assert not (tmp_path / "notebook.tenure").exists()
    with kernel("tenure", tmp_path) as run_cell:
        run_cell("import numpy as np")
        for i in range(24):
            run_cell(f"a = np.random.rand(1000, {1000 + i})\n\na * 2")
            time.sleep(0.1)
        holders = run_cell("%tenure --pause 60s")
    assert re.search(r"1\d\d MiB .*\bOut\b", holders), holders
    command = [build_dir / "bin/tenure", "report", tmp_path / "notebook.tenure"]
    text = run(command).check().output
    (finding,) = json.loads(run([*command, "--json"]).check().output)["growing"]
    assert finding["bytes"] == pytest.approx(190 * MIB, rel=0.06)
    assert finding["mark"] == "cell"
    assert finding["bytes_per_mark"] == pytest.approx(7.8 * MIB, rel=0.1)
    assert re.fullmatch(r"In \[\d+\]", finding["frames"][0]["file"])
    assert "Out" in finding["kept_by"][0]["text"]
    assert "at   In [25], line 3" in text and "/ipykernel_" not in text, text
    assert "Levelled off" not in text


def test_a_cell_that_is_run_again_has_its_new_number(install, build_dir, tmp_path):
    install("--name", "again", "--", "--record=notebook.tenure").check()
    with kernel("again", tmp_path) as run_cell:
        for _ in range(3):
            run_cell("import tenure\ntable = b'x' * (50 << 20)")
        leak = run_cell("with tenure.no_leaks():\n    kept = bytearray(1 << 20)")
        command = [build_dir / "bin/tenure", "report", "--json", tmp_path / "notebook.tenure"]
        owner = json.loads(run(command).check().output)["end_owners"][0]["frames"][0]
    assert (owner["file"], owner["line"]) == ("In [3]", 2)
    assert "1 block from In [4], line 2" in leak


def test_a_bad_option_installs_nothing(install, tmp_path):
    result = install("--", "--limit", "plenty")
    assert result.status == 1 and "--limit" in result.errors
    assert not (tmp_path / "jupyter/kernels/tenure").exists()


def test_in_another_kernel_the_magic_says_how_to_get_this_one(install, tmp_path):
    with kernel("python3", tmp_path) as run_cell:
        run_cell("%load_ext tenure")
        assert "python -m tenure.kernel" in run_cell("%tenure")
