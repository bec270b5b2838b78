"""`make wheel`. It fetches its tools from conda-forge."""

import json
import os
import platform
import shutil
import zipfile

import pytest
from checkout import ROOT
from launching import run
from pip_installs import PIP, check_installation, create_environment, pip

MACHINE = platform.machine()

FORK_UNDER_THE_LOADERS_LOCK = """
import ctypes, os, signal, threading
inside, leave = threading.Event(), threading.Event()

@ctypes.CFUNCTYPE(ctypes.c_int)
def stay():
    inside.set()
    return leave.wait()

signal.alarm(60)
threading.Thread(target=ctypes.CDLL(None).dl_iterate_phdr, args=(stay, None)).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(60)
    bytearray(1 << 20)
    os._exit(0)
leave.set()
assert os.wait()[1] == 0
"""

LEAK = """
import ctypes, os, time, tenure
print(os.confstr("CS_GNU_LIBC_VERSION"), tenure.empty(8, "uint8").shape)
for _ in range(50):
    ctypes.CDLL(None).malloc(1 << 20)
    time.sleep(0.01)
"""


@pytest.fixture(scope="module")
def wheel(build_dir):
    if shutil.which("micromamba") is None:
        pytest.skip("make wheel needs micromamba")
    shutil.rmtree(build_dir / "dist", ignore_errors=True)
    run(["make", "-C", ROOT, "wheel", f"BUILD={build_dir}"], timeout_s=3000).check()
    (made,) = build_dir.glob(f"dist/tenure-*-cp310-abi3-manylinux_2_28_{MACHINE}.whl")
    return made


@pytest.fixture
def environment(wheel, tmp_path, monkeypatch):
    """The wheel in a new environment, with no compiler on PATH."""
    root = create_environment(tmp_path)
    (tmp_path / "path").mkdir()
    for program in ("sh", "true"):
        (tmp_path / "path" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    pip(root, "install", "--no-index", wheel)
    return root


def test_it_installs_and_works_with_no_compiler(environment):
    check_installation(environment)


def test_each_library_that_it_carries_has_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        notice = archive.read(next(n for n in names if n.endswith("/NOTICE"))).decode()
    libraries = [os.path.basename(n) for n in names if "/libexec/" in n and "libtenure" not in n]
    assert any(library.startswith("libdw") for library in libraries)
    for library in filter(None, libraries):
        package = notice.split(f"{library} (")[1].split(")")[0]
        assert any(f".dist-info/licenses/{package}/" in name for name in names)


@pytest.mark.parametrize("flags", [["--check"], ["--record", "run.recording"]])
def test_a_forked_child_takes_stacks_without_the_loaders_lock(environment, flags):
    python = [environment / "bin/python", "-c", FORK_UNDER_THE_LOADERS_LOCK]
    run([environment / "bin/tenure", "run", *flags, *python], cwd=environment).check()


def test_it_names_native_frames_where_there_is_only_glibc_2_28(wheel, build_dir, tmp_path):
    tools = build_dir / "wheel-tools"
    sysroot = tools / f"{MACHINE}-conda-linux-gnu/sysroot"
    if (probe := run(["bwrap", "--ro-bind", "/", "/", "true"])).status != 0:
        pytest.skip(f"cannot change the root folder: {probe.errors}")
    sandbox = [shutil.which("bwrap"), "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for folder in ("/lib", "/lib64"):
        sandbox += ["--ro-bind", sysroot / "lib64", folder]
    # Every manylinux system has zlib.
    sandbox += ["--ro-bind", tools / "lib/libz.so.1", "/usr/lib64/libz.so.1"]
    sandbox += ["--ro-bind", tools, tools, "--ro-bind", wheel, wheel]
    sandbox += ["--bind", tmp_path, "/work", "--chdir", "/work"]

    def inside(*command):
        return run([*sandbox, *command], {"PATH": "/work/env/bin"}).check().output

    inside(tools / "bin/python", "-m", "venv", "env")
    inside("python", *PIP, "install", "--no-index", wheel)
    output = inside("tenure", "run", "--record", "run.recording", "python", "-c", LEAK)
    assert output == "glibc 2.28 (8,)\n"
    findings = json.loads(inside("tenure", "report", "--json", "run.recording"))["growing"]
    files = {frame["file"] for finding in findings for frame in finding["frames"]}
    assert any(file.endswith("/_ctypes/callproc.c") for file in files), files
    inside("tenure", "run", "--check", "python", "-c", "bytearray(1 << 20)")
