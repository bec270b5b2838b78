"""What needs a download or minutes: ONNX Runtime's own header, and every operator's test graph."""

import re
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from checkout import ROOT
from onnx_models import PACKAGED, Imported, disagreements_with_a_real_run
from tenure_onnx.tensors import ModelError


@pytest.fixture
def ort_prefix(build_dir):
    """A prefix with ONNX Runtime's header and library: Debian's, or else conda-forge's."""
    if Path("/usr/include/onnxruntime").is_dir():
        return Path("/usr")
    folder = build_dir / "onnxruntime"
    if not folder.exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs libonnxruntime-dev, or micromamba to fetch onnxruntime-cpp")
        create = ["micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge"]
        subprocess.run([*create, "onnxruntime-cpp=*=*cpu"], check=True)
    return folder


def test_the_manuals_program_builds_with_the_real_header(build_dir, ort_prefix, tmp_path):
    page = (ROOT / "docs/runtimes/onnx.md").read_text()
    source = re.search("```c\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "main.c").write_text(source)
    header = next((ort_prefix / "include/onnxruntime").rglob("onnxruntime_c_api.h"))
    flags = ["-Wall", "-Werror", f"-I{ROOT}/include", "-isystem", header.parent]
    for folder in (build_dir / "lib", ort_prefix / "lib"):
        flags += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
    subprocess.run(["cc", "main.c", *flags, "-ltenure", "-lonnxruntime"], cwd=tmp_path, check=True)
    command = [tmp_path / "a.out", PACKAGED / "light/light_resnet50.onnx"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert int(output.split()[0]) > 1_000_000


def test_a_transformer_matches_a_real_run(tmp_path):
    import torch
    import transformers

    sizes = {"hidden_size": 32, "num_attention_heads": 4, "intermediate_size": 48}

    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.bert = transformers.BertModel(
                transformers.BertConfig(num_hidden_layers=2, **sizes)
            )

        def forward(self, input_ids):
            return self.bert(input_ids=input_ids).last_hidden_state

    path = tmp_path / "bert.onnx"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        axes = {"input_ids": {0: "batch", 1: "length"}}
        example = (torch.ones(2, 5, dtype=torch.int64),)
        torch.onnx.export(
            Encoder(), example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False
        )
    rows = Imported(path, "batch=3", "length=17")
    assert "float32[3,4,17,17]" in {row.type for row in rows.values()}
    assert disagreements_with_a_real_run(path, rows, {"input_ids": np.ones((3, 17), "i8")}) == []


def test_each_operators_graph_gets_its_true_shapes_or_a_reason(tmp_path):
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    refusals = {}
    for case in cases:
        onnx.save(case.model, tmp_path / "model.onnx")
        try:
            rows = Imported(tmp_path / "model.onnx")
        except ModelError as error:
            refusals[case.name] = str(error)
            continue
        for output, expected in zip(case.model.graph.output, case.data_sets[0][1], strict=True):
            if output.name in rows and isinstance(expected, np.ndarray):
                shape = ",".join(map(str, expected.shape))
                assert rows[output.name].type.endswith(f"[{shape}]"), case.name
    assert len(refusals) < len(cases) / 10, refusals
