"""PyTorch's real CUDA wheels, on stand-ins for NVIDIA's libraries: `make test-torch-cuda`."""

import json
import os
import socket
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
import stand_ins
from checkout import ROOT

PROGRAMS = Path(__file__).parent / "programs"
VERSIONS = (ROOT / "scripts" / "requirements" / "torch-wheels.txt").read_text().splitlines()[1:]


class Wheel:
    def __init__(self, tenure, wheel, folder):
        self.tenure, self.recording = tenure, folder / "run.tenure"
        libraries = stand_ins.build(wheel, folder)
        self.variables = os.environ | {
            "PYTHONPATH": str(wheel),
            "PYTHONWARNINGS": "ignore",
            "LD_LIBRARY_PATH": str(folder),
            # PyTorch itself loads any real ones that it finds.
            "LD_PRELOAD": " ".join(library.name for library in libraries),
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            "STAND_IN_DEVICE_FILE": str(folder / "nvidiactl"),
            "STAND_IN_DEVICE_MIB": "1024",
        }

    def start(self, *arguments, is_recorded=True, **variables):
        launcher = [self.tenure, "run", "--quiet", "--record", self.recording, "--"]
        return subprocess.Popen(
            [*(launcher if is_recorded else []), sys.executable, *arguments],
            cwd=PROGRAMS,
            env=self.variables | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        lines = process.communicate(timeout=600)[0].splitlines()
        assert process.returncode == status
        return [json.loads(line) for line in lines if line.startswith("{")]

    def report(self):
        return json.loads(stand_ins.output_of(self.tenure, "report", self.recording, "--json"))


@pytest.fixture(scope="module", params=VERSIONS)
def wheel(request, tenure, build_dir, tmp_path_factory):
    path = build_dir / "torch-wheels" / request.param / "site-packages"
    return Wheel(tenure, path, tmp_path_factory.mktemp("stand-ins"))


def mark_of(site):
    frame = site["frames"][0]
    line = (PROGRAMS / frame["file"]).read_text().splitlines()[frame["line"] - 1]
    return line.partition("# ")[2]


def check_totals(report, figures):
    (gpu,) = (gpu for gpu in report["gpus"] if gpu["device"] == f"cuda:{figures['rank']}")
    assert gpu["end"]["allocated_bytes"] == figures["allocated"] > 0
    assert gpu["end"]["reserved_bytes"] == figures["reserved"]
    assert gpu["peak"]["allocated_bytes"] == figures["peak"]
    assert gpu["peak_reserved_bytes"] == figures["peak_reserved"]
    return gpu


@pytest.mark.parametrize(
    ("leak", "kind", "mark"),
    [
        ("losses", "cuda", "validation"),
        ("outputs", "cuda", "output"),
        ("gradients", "cuda", "backward"),
        ("pinned", "pinned", "pinned"),
    ],
)
def test_a_leak_is_named_with_what_keeps_it(wheel, leak, kind, mark):
    (figures,) = wheel.run("train.py", leak, "200")
    report = wheel.report()
    check_totals(report, figures)
    sites = [site for site in report["growing"] if "device" in site]
    assert (sites[0]["kind"], mark_of(sites[0])) == (kind, mark)
    assert {mark_of(site) for site in sites} <= {mark, "batch" if leak == "losses" else mark}
    assert sites[0]["inferred"] == (leak == "gradients")
    assert "__main__.kept" in sites[0]["kept_by"][0]["text"]


def test_a_full_replay_buffer_is_no_leak(wheel):
    (figures,) = wheel.run("train.py", "none", "300")
    report = wheel.report()
    gpu = check_totals(report, figures)
    assert (gpu["outcome"], report["growing"]) == ("not_growing", [])
    assert "replay" in map(mark_of, gpu["peak"]["owners"])


def test_two_ranks_give_one_report(wheel):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    ranks = wheel.run(*launcher, f"--master-port={port}", "train.py", "outputs", "200")
    report = wheel.report()
    gpus = [check_totals(report, figures) for figures in ranks]
    assert {gpu["rank"]: list(map(mark_of, gpu["growing"])) for gpu in gpus} == {
        0: [],
        1: ["output"],
    }


def test_the_profiler_and_the_statistics_see_the_same(wheel):
    (plain,) = wheel.run("allocator.py", "profile", is_recorded=False)
    assert ["aten::empty", 0, 3 << 20] in plain["events"]
    assert wheel.run("allocator.py", "profile") == [plain]


@pytest.mark.parametrize("cause", ["leak", "step", "fragmentation"])
def test_running_out_has_its_cause(wheel, cause):
    wheel.run("allocator.py", cause, status=1)
    (gpu,) = wheel.report()["gpus"]
    refusal = gpu["out_of_memory"]
    assert (refusal["cause"], refusal["device_bytes"]) == (cause, 1 << 30)
    assert mark_of(refusal) == mark_of(refusal["owners"][0]) == "take"
    assert gpu["try_expandable_segments"] == (cause == "fragmentation")


@pytest.mark.parametrize(
    ("reason", "variable", "value"),
    [
        ("cuda_malloc_async", "PYTORCH_CUDA_ALLOC_CONF", "backend:cudaMallocAsync"),
        ("allocator_silent", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),
    ],
)
def test_another_backend_cannot_be_told(wheel, reason, variable, value):
    wheel.run("allocator.py", "work", **{variable: value})
    report = wheel.report()
    assert report["outcome"] == "cannot_tell"
    assert [each["reason"] for each in report["unseen_gpus"]] == [reason]


def test_many_brief_tensors_are_all_recorded_and_their_cost_is_printed(wheel):
    twins = [wheel.start("allocator.py", "cost", is_recorded=each) for each in (False, True)]

    def take_turn(process):
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    turns = [[take_turn(process) for process in twins] for _ in range(61)][1:]
    for process in twins:
        process.communicate(timeout=600)
    low, middle, high = statistics.quantiles(recorded - plain for plain, recorded in turns)
    plain = statistics.median(plain for plain, _ in turns)
    print(f"\n{middle:.0f} ns (quartiles {low:.0f}, {high:.0f}) on top of {plain:.0f} ns")
    report = wheel.report()
    assert (report["complete"], report["gpus"][0]["peak"]["allocated_bytes"]) == (True, 4096)
