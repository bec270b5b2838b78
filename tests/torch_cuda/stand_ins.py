"""Builds libraries to load in place of NVIDIA's, with every function that a wheel asks of those."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

from checkout import ROOT

BODIES = ROOT / "tests" / "agent" / "gpu" / "imitation" / "runtime.c"
WITH_BODIES = ("libcudart.", "libcuda.", "libcublas")
NVIDIAS = r"lib(?:cu|nv(?!fuser)|nccl)[\w-]*\.so[.\d]*"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def find_wanted(libraries):
    """The functions by library and version. Those with no version go to the runtime."""
    wanted = defaultdict(lambda: defaultdict(set))
    # The allocator opens these two itself, and looks functions up by name.
    (allocator,) = (library for library in libraries if library.name == "libc10_cuda.so")
    texts = output_of("strings", allocator)
    for name, start in ("libcuda.so.1", "cu"), ("libnvidia-ml.so.1", "nvml"):
        wanted[name]["DRIVER"] |= set(re.findall(rf"^{start}[A-Z]\w+$", texts, re.MULTILINE))
    wanted["libcuda.so.1"]["DRIVER"] |= {"cuCtxGetCurrent", "cuDevicePrimaryCtxGetState"}
    unversioned = set()
    for library in libraries:
        tables = output_of("readelf", "--dynamic", "--wide", library)
        for name in re.findall(rf"NEEDED.*\[({NVIDIAS})\]", tables):
            wanted.setdefault(name, defaultdict(set))
        headers = output_of("objdump", "--private-headers", library)
        homes = {
            version: name
            for name, lines in re.findall(rf"required from ({NVIDIAS}):\n((?:    .*\n)+)", headers)
            for version in re.findall(r"(\S+)\n", lines)
        }
        undefined = output_of("nm", "--dynamic", "--undefined-only", "--no-sort", library)
        for function, version in re.findall(r" U (\w+)@?(\S*)", undefined):
            if version in homes:
                wanted[homes[version]][version].add(function)
            elif not version and re.match(r"cu|nv|nccl", function):
                unversioned.add(function)
    (runtime,) = (name for name in wanted if name.startswith("libcudart."))
    wanted[runtime][runtime] |= unversioned
    return wanted


def build(wheel: Path, folder: Path) -> list[Path]:
    """Each function that runtime.c leaves out does nothing, and returns success."""
    bodies = folder / "bodies.o"
    output_of("cc", "-c", "-fPIC", "-D_GNU_SOURCE", BODIES, "-o", bodies)
    wanted = find_wanted(sorted((wheel / "torch" / "lib").glob("*.so")))
    for name, versions in wanted.items():
        functions = sorted(set().union(*versions.values()))
        stubs = (f"__attribute__((weak)) int {f}(void) {{ return 0; }}\n" for f in functions)
        (folder / "stubs.c").write_text("".join(stubs))
        # The runtime's functions have state, so only one library may export them.
        rest = "" if name.startswith("libcudart.") else "local: *;"
        nodes = (f"{v} {{ global: {'; '.join(f)}; {rest} }};\n" for v, f in versions.items())
        (folder / "versions").write_text("".join(nodes) or "{ local: *; };")
        output_of(
            *("cc", "-shared", "-fPIC", folder / "stubs.c", "-o", folder / name),
            *([bodies] if name.startswith(WITH_BODIES) else []),
            f"-Wl,-soname,{name},--version-script,{folder / 'versions'}",
        )
    return [folder / name for name in wanted]
