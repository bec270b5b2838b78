"""Installs the package outside the checkout, and does a new user's first jobs with it."""

import json
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import onnx
from checkout import ROOT
from launching import run

PIP = ["-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
BUILD_DEADLINE_S = 550

JOB = """
import sys, numpy, tenure
assert tenure.__file__.startswith(sys.prefix), tenure.__file__
array = numpy.ones(20 << 20, "uint8")
assert tenure.stats().live_bytes >= array.nbytes
try:
    tenure.empty(30 << 20, "uint8")
except MemoryError:
    print(tenure.plan([(8, 0, 1), (8, 1, 2)]).arena_bytes)
"""

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
shift (float[batch, 4] x) => (float[batch, 4] y) <float[4] bias = {1, 2, 3, 4}> { y = Add(x, bias) }
"""

LEAKY_TEST = """
import tenure
kept = []
def test_leaky(no_leaks):
    kept.append(tenure.empty(1, "int8"))
"""


def copy_checkout(folder):
    def unwanted(parent, names):
        at_top = Path(parent) == ROOT
        made = ("build", ".mypy", ".venv")
        return [n for n in names if at_top and (n == ".git" or n.startswith(made))]

    return shutil.copytree(ROOT, folder / "source", ignore=unwanted)


def build_sdist(source):
    build = "from scikit_build_core.build import build_sdist; build_sdist('dist')"
    run([sys.executable, "-c", build], cwd=source).check()
    return next(source.glob("dist/tenure-*.tar.gz"))


def create_environment(folder):
    """An empty environment that also sees this one's NumPy, onnx, pytest and build back end."""
    root = folder / "a new environment"
    venv.create(root, symlinks=True)
    packages = next(root.glob("lib/python*/site-packages"))
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return root


def pip(environment, *arguments, cwd=None):
    command = [environment / "bin/python", *PIP, *arguments]
    run(command, cwd=cwd, timeout_s=BUILD_DEADLINE_S).check()


def check_installation(environment):
    command, python = environment / "bin/tenure", environment / "bin/python"
    flags = ["--limit", "48M", "--record", "job.recording"]
    job = run([command, "run", *flags, "--", python, "-c", JOB], cwd=environment)
    assert job.check().output == "8\n"
    assert any("limit 48" in note for note in job.notes), job.errors
    report = run([command, "report", "--json", "job.recording"], cwd=environment).check()
    assert json.loads(report.output)["growing"] == []

    # LD_PRELOAD cannot hold a path with spaces.
    preload = {
        "LD_LIBRARY_PATH": environment / "libexec/tenure",
        "LD_PRELOAD": "libtenure-preload.so",
    }
    run(["true"], {**preload, "TENURE_RECORD": "recordings"}, environment).check()
    run([command, "report", "recordings"], cwd=environment).check()
    shutil.rmtree(environment / "recordings")

    devices = run([command, "devices"]).check().output
    assert "opencl:0" in devices and "this build has no" not in devices, devices
    run([command, "run", "--opencl", "true"]).check()

    # With no PATH, only the environment's own Python can read the model.
    onnx.save(onnx.parser.parse_model(MODEL), environment / "model.onnx")
    planning = [command, "plan", "--json", "--dim", "batch=8", "model.onnx"]
    plan = run(planning, {"PATH": "/nowhere"}, environment).check()
    assert json.loads(plan.output)["weight_bytes"] == 16

    # No interpreter starts first, and the program takes the command's place.
    assert command.read_bytes().startswith(b"\x7fELF")
    ids = run(["sh", "-c", 'echo $$; exec "$0" run --no-ort-arena sh -c "echo \\$\\$"', command])
    assert len(set(ids.check().output.split())) == 1

    # Only this environment's Python has onnx, and it is not in PATH.
    model = next(Path(sysconfig.get_path("purelib")).glob("onnx/**/light_squeezenet.onnx"))
    planned = run([command, "plan", model], env={"PATH": environment}).check()
    assert "Live at the peak" in planned.output

    (environment / "test_leaky.py").write_text(LEAKY_TEST)
    tested = run([python, "-m", "pytest", "-q", "test_leaky.py"], cwd=environment)
    assert "test_leaky.py:5 in test_leaky" in tested.output, tested.output + tested.errors
    assert list(environment.glob("lib/python*/site-packages/tenure/py.typed"))

    pip(environment, "uninstall", "--yes", "tenure")
    assert [path for path in environment.rglob("*tenure*") if path.is_file()] == []
