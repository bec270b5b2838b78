"""The verdict on PyTorch programs and on the benchmark's workloads."""

import sys

import pytest
from reporting import PROGRAMS, WORKLOADS, marked, record, report_json, where

LOSSES = PROGRAMS / "keeps_losses.py"


def growing_in(tenure, tmp_path, *arguments):
    path = record(tenure, tmp_path / "run.rec", sys.executable, *arguments)
    return report_json(tenure, path)["growing"]


def test_kept_losses_are_found_in_the_forward_pass(tenure, tmp_path):
    frame = growing_in(tenure, tmp_path, LOSSES)[0]["frames"][0]
    assert where(frame) == marked(LOSSES, "# leak")
    assert frame["function"].endswith("forward")


def test_detached_losses_are_not_growing(tenure, tmp_path):
    assert growing_in(tenure, tmp_path, LOSSES, "detach") == []


@pytest.mark.parametrize("name", ["bert-serve", "gpt-generate", "bert-train", "ort-serve"])
def test_nothing_grows_in_a_workload(tenure, tmp_path, name):
    assert growing_in(tenure, tmp_path, WORKLOADS, name) == []


def test_only_the_cache_of_shapes_grows_in_vision_serve(tenure, tmp_path):
    growing = growing_in(tenure, tmp_path, WORKLOADS, "vision-serve")
    assert growing[0]["kept_by"][0]["cause"] == "onednn"
    assert not [chain for chain in growing[0]["kept_by"] if chain["text"].startswith("local ")]
    assert {where(each["frames"][0]) for each in growing} == {where(growing[0]["frames"][0])}


def test_only_the_kept_results_grow_in_numpy_features(tenure, tmp_path):
    growing = growing_in(tenure, tmp_path, WORKLOADS, "numpy-features")
    assert {where(each["frames"][0]) for each in growing} == {
        marked(WORKLOADS, "kept.append(features.sum(axis=1))")
    }
