"""Builds the library for aarch64, and runs the GEMM's combinations under qemu-user."""

import shutil
import subprocess
from pathlib import Path

import pytest
from checkout import ROOT, TESTS

COMPILER = "aarch64-linux-gnu-gcc"


def test_neon_and_portable_paths_match_the_reference(build_dir):
    if not (shutil.which(COMPILER) and shutil.which("qemu-aarch64")):
        pytest.skip("needs a cross compiler and qemu-user: scripts/install-packages.sh aarch64")
    folder = build_dir / "aarch64"
    settings = ["SYSTEM_NAME=Linux", "SYSTEM_PROCESSOR=aarch64", f"C_COMPILER={COMPILER}"]
    options = [f"-DCMAKE_{setting}" for setting in settings]
    options += [f"-DTENURE_{part}=OFF" for part in ("COMMAND", "OPENCL", "CUDA", "VULKAN")]
    options += ["-DTENURE_WERROR=ON"]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, *options], check=True)
    subprocess.run(["cmake", "--build", folder, "-j2", "--target", "tenure_static"], check=True)
    program = folder / "gemm_combinations"
    includes = [f"-I{ROOT / name}" for name in ("include", "src")]
    sources = [TESTS / "runtime/op" / name for name in ("gemm_combinations.c", "reference.c")]
    library = [folder / "lib/libtenure.a", "-pthread", "-ldl"]
    subprocess.run([COMPILER, "-O2", *includes, *sources, *library, "-o", program], check=True)
    # The emulator looks for the C library of aarch64 under the folder that holds its lib/.
    query = [COMPILER, "-print-file-name=libc.so.6"]
    prefix = Path(subprocess.check_output(query, text=True).strip()).resolve().parents[1]
    output = subprocess.check_output(["qemu-aarch64", "-L", prefix, program, "host"], text=True)
    assert output.splitlines() == [
        f"{path}: 640 combinations match the reference" for path in ("neon", "portable")
    ]
