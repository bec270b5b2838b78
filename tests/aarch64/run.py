"""Builds for AArch64, and runs the tests of tests.txt on Linux under QEMU, once for each page size.

The guest's memory holds Debian's root, the tests and their programs, at the paths that they have
here. A real kernel is needed: QEMU's user mode has this machine's pages whatever size it reports.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# On the default, tmpfs, every mapped file would count as shared memory.
SETTINGS = "console=ttyAMA0 loglevel=1 panic=-1 rootfstype=ramfs"
INIT = """#!/bin/busybox sh
/bin/busybox mkdir -p /proc /sys /dev /tmp /busybox
/bin/busybox --install -s /busybox
export PATH=/usr/bin:/bin:/busybox HOME=/tmp LANG=C.UTF-8
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm; mount -t tmpfs shm /dev/shm; chmod 1777 /tmp; ln -s /proc/self/fd /dev/fd
/sbin/ldconfig; echo root:x:0:0::/tmp:/bin/sh >/etc/passwd
echo "== Linux $(uname -r), pages of $(getconf PAGESIZE)"
check() {
  name=$1; cd "$2"; shift 2; start=$(date +%s)
  timeout -s KILL 3600 env "$@" </dev/null && outcome=passed || outcome=FAILED
  echo "== $name $outcome in $(($(date +%s) - start)) s"
}
"""


@dataclass
class Test:
    name: str
    targets: list[str]
    keyword: str


def read_tests(pattern: str) -> list[Test]:
    tests = []
    for line in Path(__file__).with_name("tests.txt").read_text().splitlines():
        words, _, keyword = line.partition(" : ")
        if words and not words.startswith("#"):
            name, *targets = words.split()
            tests.append(Test(name, targets, keyword))
    return [test for test in tests if re.search(pattern, test.name)]


def build(folder: Path, tests: list[Test], jobs: str) -> Path:
    built = folder / "build"
    options = {
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/aarch64_linux.cmake",
        "CMAKE_SYSROOT": folder / "root",
        "CMAKE_DISABLE_FIND_PACKAGE_Python": "ON",
        "CMAKE_RULE_MESSAGES": "OFF",
        "CMAKE_TARGET_MESSAGES": "OFF",
        "TENURE_PYTHON": sys.executable,
        "TENURE_TESTS": "ON",
        "TENURE_VALGRIND": "OFF",
        "TENURE_WERROR": "ON",
    }
    settings = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", built, "--log-level=WARNING", *settings], check=True)
    known = subprocess.check_output(["cmake", "--build", built, "--target", "help"], text=True)
    own = {test.name.split(".")[0] for test in tests} & set(re.split(r"[\s:]+", known))
    targets = {"tenure_command", *own, *(target for test in tests for target in test.targets)}
    subprocess.run(["cmake", "--build", built, "-j", jobs, "--target", *targets], check=True)
    return built


def write_script(built: Path, tests: list[Test], keyword: str | None) -> str:
    listing = subprocess.check_output(["ctest", "--show-only=json-v1"], cwd=built)
    entries = {entry["name"]: entry for entry in json.loads(listing)["tests"]}
    lines = [INIT]
    for test in tests:
        entry = entries[test.name]
        properties = {each["name"]: each["value"] for each in entry["properties"]}
        command = entry["command"]
        if "pytest" in command:
            command = [
                "python3",
                *command[1:],
                "-vv",
                "--tb=short",
                "--color=no",
                "-k",
                keyword or test.keyword,
            ]
        folder, variables = properties["WORKING_DIRECTORY"], properties.get("ENVIRONMENT", [])
        lines.append(shlex.join(["check", test.name, folder, *variables, *command]))
    return "\n".join([*lines, "poweroff -f\n"])


def pack(folder: Path, built: Path, script: str, kib: int) -> Path:
    """The kernel unpacks archives one after another."""
    stage = folder / f"stage-{kib}"
    shutil.rmtree(stage, ignore_errors=True)
    unwanted = shutil.ignore_patterns("CMakeFiles", "*.a", "__pycache__")
    for source in built, ROOT / "tests", ROOT / "include":
        shutil.copytree(source, stage / source.relative_to("/"), True, unwanted)
    shutil.copy(ROOT / "pyproject.toml", stage / ROOT.relative_to("/"))
    (stage / "init").write_text(script)
    (stage / "init").chmod(0o755)
    image = stage.with_suffix(".cpio")
    with image.open("wb") as file:
        for tree in folder / "root", stage:
            archive = "find . ! -path './usr/share/*' | cpio --quiet -o -H newc -R 0:0"
            subprocess.run(["sh", "-c", archive], cwd=tree, stdout=file, check=True)
    shutil.rmtree(stage)
    return image


def boot(kernel: Path, image: Path) -> str:
    command: list[str | Path] = ["qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1"]
    command += ["-m", "6G", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    command += [
        "-kernel",
        kernel,
        "-initrd",
        image,
        "-append",
        SETTINGS,
    ]
    lines = []
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace"
    ) as guest:
        for line in guest.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    image.unlink()
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what scripts/make-aarch64-guest.sh made")
    parser.add_argument("pages", type=int, nargs="*", help="sizes in KiB")
    parser.add_argument("--jobs", default="1", help="for the build")
    parser.add_argument("--only", default="", help="a pattern for the names of tests")
    parser.add_argument("-k", help="for pytest, in place of that in tests.txt")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    tests = read_tests(arguments.only) or sys.exit(f"no test matches {arguments.only!r}")
    built = build(folder, tests, arguments.jobs)
    script = write_script(built, tests, arguments.k)
    failures = []
    for kib in arguments.pages:
        output = boot(folder / f"kernel-{kib}", pack(folder, built, script, kib))
        if f"pages of {kib << 10}\n" not in output:
            sys.exit(f"the guest did not start with pages of {kib} KiB")
        lacking = [test.name for test in tests if f"== {test.name} passed" not in output]
        failures += [f"Failed with pages of {kib} KiB: {name}" for name in lacking]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
