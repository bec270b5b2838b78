"""tenure plan on a model, from the build folder and from an installation."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from onnx_models import PACKAGED, save

MLP = """m (float[batch,width] x) => (float[] y) <float[1,1] w = {2}, int64[1] one = {1}> {
    wide = Concat<axis=1>(x, x) a = Relu(wide) b = Add(a, w) y = ReduceSum(b, one) }"""
BINDINGS = ["--dim", "batch=8", "--dim=width=256"]


def plan(command, *arguments, search_path=Path(sys.executable).parent):
    environment = {**os.environ, "PATH": str(search_path)}
    return subprocess.run(
        [command, "plan", *arguments], env=environment, capture_output=True, text=True
    )


def test_the_answer_has_the_arena_the_weights_and_the_peak(tenure, tmp_path):
    result = plan(
        tenure, save(tmp_path, MLP), *BINDINGS, "--json", "--output", tmp_path / "out.csv"
    )
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    assert (answer["arena_bytes"], answer["weight_bytes"]) == (3 * 8192, 12)
    assert answer["peak_node"] == "Concat 'wide'"
    assert answer["peak_tensors"] == [
        {"name": "wide", "type": "float32[8,512]", "size_bytes": 16384},
        {"name": "x", "type": "float32[8,256]", "size_bytes": 8192},
    ]
    with (tmp_path / "out.csv").open() as table:
        offsets = {row["id"]: row["offset"] for row in csv.DictReader(table)}
    assert offsets["wide"] == offsets["a"] == offsets["b"] != offsets["x"]


def test_a_moved_installation_plans_with_the_python_beside_it(build_dir, tmp_path):
    install = ["cmake", "--install", build_dir, "--component", "command"]
    subprocess.run([*install, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved: here")
    (prefix / "bin/python3").write_text(f'#!/bin/sh\necho noise\nexec "{sys.executable}" "$@"\n')
    (prefix / "bin/python3").chmod(0o755)
    model = PACKAGED / "light/light_resnet50.onnx"
    result = plan(prefix / "bin/tenure", model, "--json", "--time-limit=0", search_path=tmp_path)
    answer = json.loads(result.stdout)
    sizes = [tensor["size_bytes"] for tensor in answer["peak_tensors"]]
    assert sum(sizes) == answer["lower_bound_bytes"] <= answer["arena_bytes"]
    assert not list(prefix.rglob("__pycache__"))


def test_names_stay_text(tenure, tmp_path):
    model = onnx.load(save(tmp_path, MLP))
    model.graph.node[0].name = "\x1b[2J"
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = '=a,"b"\n\x1b名 '
    onnx.save(model, tmp_path / "odd.ONNX")
    result = plan(tenure, tmp_path / "odd.ONNX", *BINDINGS)
    assert "Live at the peak, in Concat '\\x1b[2J':" in result.stdout, result.stderr
    assert ' =a,"b" \\x1b名\n' in result.stdout


def test_an_unbound_dimension_is_named_with_its_flag(tenure, tmp_path):
    result = plan(tenure, save(tmp_path, MLP), "--dim", "width=4")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.endswith("unbound dimension 'batch': add --dim batch=SIZE\n")


def test_a_foreign_file_is_refused_and_the_output_is_kept(tenure, tmp_path):
    (tmp_path / "page.onnx").write_text("<html>Not found</html>")
    (tmp_path / "out.csv").write_text("old")
    result = plan(tenure, tmp_path / "page.onnx", "--output", tmp_path / "out.csv")
    assert result.returncode == 1
    assert "page.onnx: not an ONNX model" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("has_python", [True, False])
def test_a_missing_onnx_package_says_what_to_install(tenure, tmp_path, has_python):
    if has_python:
        (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -E -S "$@"\n')
        (tmp_path / "python3").chmod(0o755)
    result = plan(tenure, "model.onnx", search_path=tmp_path)
    assert result.returncode == 1
    assert f"{sys.executable if has_python else 'python3'} -m pip install onnx" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["table.csv", "--dim=a=1"], "ends in .onnx"), (["m.onnx", *["--dim=a=1"] * 1025], "1024")],
)
def test_a_misused_flag_is_refused(tenure, arguments, message):
    result = plan(tenure, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
