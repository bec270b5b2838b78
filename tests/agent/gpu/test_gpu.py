"""GPU memory, from an imitation of PyTorch's libraries to the report and the live figures."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from launching import wait_until

MIB = 1 << 20


class Job:
    """Its program sees the names of programs/cuda.py, which counts as an installed package."""

    def __init__(self, tenure, libraries, folder):
        self.tenure, self.libraries, self.folder = tenure, libraries, folder
        self.recording = folder / "run.tenure"
        (folder / "site-packages").mkdir()
        shutil.copy(Path(__file__).parent / "programs" / "cuda.py", folder / "site-packages")
        self.variables = {
            "PYTHONPATH": str(folder / "site-packages"),
            "IMITATION": str(libraries / "usual"),
            "STAND_IN_DEVICE_FILE": str(folder / "nvidiactl"),
            "STAND_IN_DEVICE_MIB": "1024",
        }

    def start(self, text, *flags, imports="from cuda import *", **variables):
        self.lines = [imports, *text.strip().splitlines()]
        (self.folder / "job.py").write_text("\n".join(self.lines))
        command = [self.tenure, "run", "--quiet", *flags, "--", sys.executable, "-S", "job.py"]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | self.variables | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def record(self, text, *flags, status=0, **options):
        process = self.start(text, "--record", self.recording, *flags, **options)
        self.output = process.communicate(timeout=120)[0]
        assert process.returncode == status
        return json.loads(self.report("--json").stdout)

    def ask(self, *arguments):
        command = [self.tenure, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    def report(self, *flags):
        return self.ask("report", self.recording, *flags)

    def names(self, sites):
        """The comments on their lines."""
        return [self.lines[site["frames"][0]["line"] - 1].partition("# ")[2] for site in sites]


@pytest.fixture
def job(tenure, build_dir, tmp_path):
    return Job(tenure, build_dir / "tests" / "agent" / "gpu", tmp_path)


LEAKS = """
import collections
weights = [Tensor(64 * MIB, 0), Tensor(32 * MIB, 1)]  # weights
replay, kept = collections.deque(maxlen=8), []
Tensor(100 * MIB)  # spike
for _ in steps():
    replay.append(Tensor(MIB // 2))  # replay
    kept.append(Tensor(MIB + 512, 1))  # leak
    take("cudaHostAlloc", 1 << 16, 0)  # pinned
    library.cudaFreeHost(take("cudaHostAlloc", MIB, 0))
print([allocated, reserved])
"""


def test_each_device_has_its_totals_owners_and_verdict(job):
    report = job.record(LEAKS, RANK="3")
    first, second, pinned = report["gpus"]
    ends = [
        [gpu["end"][key] for gpu in (first, second)]
        for key in ("allocated_bytes", "reserved_bytes")
    ]
    assert ends == json.loads(job.output)
    assert [(gpu["device"], gpu["rank"], gpu["outcome"]) for gpu in report["gpus"]] == [
        ("cuda:0", 3, "not_growing"),
        ("cuda:1", 3, "growing"),
        ("pinned", 3, "growing"),
    ]
    assert first["peak"]["allocated_bytes"] == 164 * MIB
    assert job.names(first["peak"]["owners"]) == ["spike", "weights"]
    assert job.names(second["growing"]) == ["leak"]
    assert pinned["end"]["allocated_bytes"] == 100 << 16
    on_gpus = [site for site in report["growing"] if "device" in site]
    assert [site["kind"] for site in on_gpus] == ["cuda", "pinned"]
    assert job.names(on_gpus) == ["leak", "pinned"]
    assert report["unseen_gpus"] == report["unreleased"] == []
    assert report["memory"]["peak_live_bytes"] < 8 * MIB
    assert job.report("--fail-on-growth", "50M").returncode == 3
    assert "Who held cuda:1 of rank 3 at its peak" in job.report().stdout
    assert job.report("--html", job.folder / "page.html").returncode == 0
    assert '"cuda:1 of rank 3"' in (job.folder / "page.html").read_text()


def test_a_line_on_two_devices_has_the_stack_and_the_keeper_of_each(job):
    report = job.record("""
def make(size, device):
    tensor = Tensor(size, device)
    return tensor, c_void_p(tensor.start)
weights = [make(8 * MIB, 0) for _ in range(4)]
small = make(4096, 1)
kept = []
for _ in steps():
    kept.append(make(MIB, 1))  # leak
""")
    (finding,) = report["gpus"][1]["growing"]
    assert job.names([{"frames": finding["frames"][1:]}]) == ["leak"]
    chains = [gpu["peak"]["owners"][0]["kept_by"] for gpu in report["gpus"]]
    assert [[(each["text"].split()[0], each["bytes"]) for each in chain] for chain in chains] == [
        [("__main__.weights", 32 * MIB)],
        [("__main__.kept", 100 * MIB)],
    ]


def test_a_steady_program_passes_the_gate_and_its_forked_child_has_no_gpu(job):
    report = job.record("""
weights = Tensor(MIB)
if os.fork() == 0:
    del weights
    os._exit(0)
for _ in steps():
    Tensor(4 * MIB)
""")
    assert [gpu["outcome"] for gpu in report["gpus"]] == ["not_growing"]
    assert job.report("--fail-on-growth", "1M").returncode == 0


def test_a_rise_that_no_one_line_makes_is_in_doubt(job):
    lines = "    kept.append(Tensor(1024))\n" * 40
    report = job.record("kept = []\nfor _ in steps():\n" + lines)
    assert report["gpus"][0]["outcome"] == "cannot_tell"
    assert report["outcome"] != "not_growing"


def test_every_call_reaches_the_profiler_and_other_devices_are_left_out(job):
    report = job.record("""
for arguments in (4096, 512, 7, 9, 0, -1), (8192, 1024, 11, 13, 1, 1), (8192, -1024, 3, 5, 1, 1):
    library.use(*arguments)
    assert list(profiled) == [each % 256 if each == -1 else each for each in arguments]
library.refuse(17, 19, 23, 1)
assert list(profiled) == [0, 17, 19, 23, 1, 1]
""")
    assert [(gpu["device"], gpu["peak"]["allocated_bytes"]) for gpu in report["gpus"]] == [
        ("cuda:1", 1024)
    ]


WARM = "held = Tensor(100 * MIB)  # held\nfor _ in steps():\n    Tensor(MIB)\n"
SHORTAGES = {
    "leak": (
        "kept = []\nfor _ in steps(999):\n    kept.append(Tensor(8 * MIB))  # asks",
        8,
        "asks",
    ),
    "step": (WARM + "Tensor(2000 * MIB)  # asks", 2000, "held"),
    "fragmentation": (
        WARM + "for size in 200, 300, 500:\n    Tensor(size * MIB)  # asks",
        500,
        "held",
    ),
    "others": (WARM + "take('cudaMalloc', 900 * MIB)\nTensor(50 * MIB)  # asks", 50, "held"),
}


@pytest.mark.parametrize("cause", SHORTAGES)
def test_running_out_comes_first_with_its_cause(job, cause):
    text, asked_mib, holder = SHORTAGES[cause]
    (gpu,) = job.record(text, status=1)["gpus"]
    refusal = gpu["out_of_memory"]
    assert (refusal["cause"], refusal["requested_bytes"]) == (cause, asked_mib * MIB)
    assert (refusal["device_bytes"], refusal["went_on"]) == (1024 * MIB, False)
    assert job.names([refusal, *refusal["owners"]]) == ["asks", holder]
    text = job.report().stdout
    assert text.startswith("Out of GPU memory")
    assert ("expandable_segments:True" in text) == (cause == "fragmentation")


def test_expandable_segments_are_not_advised_to_one_who_has_them(job):
    text = "for size in 200, 300, 400:\n    Tensor(size * MIB)"
    assert job.record(text)["gpus"][0]["try_expandable_segments"]
    report = job.record(text, PYTORCH_ALLOC_CONF="expandable_segments:True")
    assert not report["gpus"][0]["try_expandable_segments"]


def test_thinning_keeps_each_peak_and_the_refusal(job):
    report = job.record(
        """
def churn():
    for _ in range(12_000):
        Tensor(512)
held = Tensor(MIB)  # held
churn()
Tensor(300 * MIB, 0)
churn()
Tensor(200 * MIB, 1)
churn()
try:
    [Tensor(5 * MIB), Tensor(900 * MIB)]  # brief
except MemoryError:
    churn()
""",
        "--record-max",
        "256K",
    )
    assert any("thinned" in note for note in report["notes"])
    assert [gpu["peak"]["allocated_bytes"] for gpu in report["gpus"]] == [301 * MIB, 200 * MIB]
    refusal = report["gpus"][0]["out_of_memory"]
    assert job.names([refusal, *refusal["owners"]]) == ["brief", "brief", "held"]
    assert refusal["went_on"]


WORK = "\nfor _ in steps(70):\n    pass"
DRIVER = """
import mmap, time
with open("nvidia-uvm", "w+") as file:
    file.truncate(4096)
    mapping = mmap.mmap(file.fileno(), 4096)
"""


@pytest.mark.parametrize(
    ("reason", "text", "names"),
    [
        ("allocator_silent", "take('cudaMalloc', MIB)", "usual"),
        ("cuda_malloc_async", "take('cudaMallocAsync', MIB, None)", "usual"),
        ("no_symbols", "Tensor(MIB)", "other"),
        ("other_library", "Tensor(MIB)\nctypes.CDLL('./libggml-cuda.so')", "usual"),
        ("not_pytorch", DRIVER + "from cuda import *\nTensor(MIB)", None),
    ],
    ids=lambda value: value if str(value).isidentifier() else "",
)
def test_a_gpu_that_cannot_be_seen_is_never_not_growing(job, reason, text, names):
    shutil.copy(job.libraries / "usual" / "libc10_cuda.so", job.folder / "libggml-cuda.so")
    options = {"IMITATION": str(job.libraries / names)} if names else {"imports": ""}
    report = job.record(text + WORK, **options)
    assert (report["outcome"], report["reason"]) == ("cannot_tell", "gpu_unseen")
    assert [each["reason"] for each in report["unseen_gpus"]] == [reason]
    assert report["verdict"].startswith("Cannot tell for the GPU")
    assert job.report("--fail-on-growth", "1G").returncode == 4


def test_loading_the_libraries_is_no_use_of_a_gpu(job):
    report = job.record(WORK)
    assert (report["outcome"], report["gpus"], report["unseen_gpus"]) == ("not_growing", [], [])


def test_stats_top_and_the_metrics_show_a_running_program_and_a_kill_loses_nothing(job):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    text = "Tensor(8 * MIB, 1)\nheld = Tensor(40 * MIB, 1)\nprint(flush=True)\ninput()"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_metrics():
        page = opener.open(f"http://127.0.0.1:{port}/metrics", timeout=60).read().decode()
        return (
            f'tenure_live_bytes{{process="1",device="cuda:1"}} {40 * MIB}\n' in page
            and f'tenure_held_bytes{{process="1",device="cuda:1"}} {48 * MIB}\n' in page
            and f'job.py:3",function="<module>",device="cuda"}} {40 * MIB}\n' in page
        )

    with job.start(text, "--record", job.recording, "--metrics", str(port)) as process:
        process.stdout.readline()
        (gpu,) = json.loads(job.ask("stats", "--json", process.pid).stdout)["processes"][0]["gpus"]
        assert (gpu["device"], gpu["allocated_bytes"]) == ("cuda:1", 40 * MIB)
        shown = " ".join(job.ask("top", process.pid).stdout.split())
        assert "cuda:1 40 MiB 48 MiB" in shown
        assert "job.py:3 in <module> (cuda)" in shown
        wait_until(has_metrics, "the metrics have the device")
        process.send_signal(signal.SIGKILL)
    (gpu,) = json.loads(job.report("--json").stdout)["gpus"]
    assert gpu["end"]["allocated_bytes"] == 40 * MIB
