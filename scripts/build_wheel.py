"""build_wheel.py FOLDER: makes a manylinux wheel in FOLDER.

`make wheel` runs this in the environment of requirements/wheel.txt, whose compiler links against an
old glibc. A library comes from that environment if it is there, and otherwise from the system;
auditwheel refuses one that needs a newer glibc.
"""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
TOOLS = Path(sys.prefix)
MACHINE = platform.machine()
POLICY = f"manylinux_2_28_{MACHINE}"
COMMON_LICENSES = Path("/usr/share/common-licenses")

NOTICE = """\
Tenure is under the Apache License. This wheel also carries the shared libraries below, each under
the terms in its package's folder. Only their names and search paths were changed, and you may
replace them with your own builds: they are installed in libexec/tenure.
"""


@dataclass(frozen=True)
class Package:
    name: str
    source: str
    licenses: list[Path]


def run(*command: str | Path, **variables: str) -> None:
    search_path = f"{TOOLS / 'bin'}:{os.environ['PATH']}"
    subprocess.run(command, env={**os.environ, "PATH": search_path, **variables}, check=True)


def compile_wheel(folder: Path) -> Path:
    # The old compiler's unwinder would hang in a forked child: see src/base/stacks/find_object.c.
    unwinder = subprocess.check_output(["cc", "-print-file-name=libgcc_eh.a"], text=True).strip()
    run(
        *(sys.executable, "-m", "pip", "wheel", "--wheel-dir", folder, SOURCE),
        f"--config-settings=cmake.define.CMAKE_C_STANDARD_LIBRARIES={unwinder}",
        CC=f"{MACHINE}-conda-linux-gnu-gcc",
        # The system's headers must not hide those of the old glibc.
        CFLAGS="-idirafter /usr/include",
        # The unwinder is linked last, too late to ask our archive for this.
        LDFLAGS="-Wl,--undefined=_dl_find_object",
        CMAKE_PREFIX_PATH=str(TOOLS),
        CMAKE_LIBRARY_PATH=f"/usr/lib/{MACHINE}-linux-gnu",
    )
    return next(folder.glob("*.whl"))


def find_package(library: str) -> Package:
    """Where a library came from, by the name of its file."""
    for record in (TOOLS / "conda-meta").glob("*.json"):
        about = json.loads(record.read_text())
        if f"lib/{library}" in about["files"]:
            licenses = list(Path(about["extracted_package_dir"], "info/licenses").iterdir())
            if "LGPL-3" in about["license"]:  # Which only amends this text.
                licenses.append(COMMON_LICENSES / "GPL-3")
            source = f"conda-forge's {record.stem}, whose info/recipe names the source archive"
            return Package(about["name"], source, licenses)
    owner = subprocess.check_output(["dpkg-query", "--search", f"*/{library}"], text=True)
    name = owner.split(":")[0]
    fields = "--showformat=${source:Package}=${source:Version}"
    release = subprocess.check_output(["dpkg-query", "--show", fields, name], text=True)
    terms = Path("/usr/share/doc", name, "copyright")
    cited = [each for each in COMMON_LICENSES.glob("*-*") if each.name in terms.read_text()]
    return Package(name, f"`apt-get source {release}`", [terms, *cited])


def add_licenses(libraries: list[Path], folder: Path) -> None:
    lines = [NOTICE]
    for library in libraries:
        package = find_package(re.sub(r"-[0-9a-f]{8}\.", ".", library.name))
        lines.append(f"{library.name} ({package.name}): from {package.source}")
        (folder / package.name).mkdir(exist_ok=True)
        for text in package.licenses:
            shutil.copy(text, folder / package.name)
    (folder / "NOTICE").write_text("\n".join(lines) + "\n")


def move_libraries(tree: Path) -> list[Path]:
    """auditwheel puts them in site-packages, to which bin/tenure has no fixed relative path."""
    data = next(tree.glob("*.data/data"))
    folder = data / "libexec/tenure"
    carried = [each.rename(folder / each.name) for each in sorted(tree.glob("tenure.libs/*"))]
    (tree / "tenure.libs").rmdir()
    for binary in [data / "bin/tenure", *folder.iterdir()]:
        search_path = f"$ORIGIN/{os.path.relpath(folder, binary.parent)}"
        run("patchelf", "--set-rpath", search_path, binary)
    for module in tree.glob("tenure/*.so"):
        run("patchelf", "--remove-rpath", module)
    return carried


def main(output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        plain = compile_wheel(work / "plain")
        repair = ["repair", "--plat", POLICY, "--only-plat", "--wheel-dir", str(work)]
        run("auditwheel", *repair, plain)
        run("wheel", "unpack", "--dest", work / "tree", *work.glob("*.whl"))
        (tree,) = (work / "tree").iterdir()
        add_licenses(move_libraries(tree), next(tree.glob("*.dist-info/licenses")))
        output.mkdir(parents=True, exist_ok=True)
        run("wheel", "pack", "--dest-dir", output, tree)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"no wheel was made: {shlex.join(map(str, error.cmd))} failed")
