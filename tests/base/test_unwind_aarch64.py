"""Builds the unwinder's test for AArch64, and runs it under qemu-user."""

import shutil
import subprocess

import pytest
from checkout import ROOT, TESTS

COMPILER = "aarch64-linux-gnu-gcc"


@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-O2 -fomit-frame-pointer", "-O2 -mbranch-protection=standard"]
)
def test_the_quick_unwinder_agrees_with_libgcc(tmp_path, flags):
    if not (shutil.which(COMPILER) and shutil.which("qemu-aarch64")):
        pytest.skip("needs a cross compiler and qemu-user: scripts/install-packages.sh aarch64")
    program = tmp_path / "test_unwind"
    sources = [ROOT / f"src/base/stacks/{name}.c" for name in ("stack", "unwind", "call_frames")]
    options = ["-D_GNU_SOURCE", "-static", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}"]
    command = [COMPILER, *flags.split(), *options, TESTS / "base/test_unwind.c", *sources]
    subprocess.run([*command, "-Wl,--eh-frame-hdr", "-o", program], check=True)
    # This processor signs return addresses.
    emulator = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"]
    result = subprocess.run([*emulator, program], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(result.stdout.splitlines()) == 6
