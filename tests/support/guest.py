"""Debian's kernel under QEMU, where a test may have cgroups of its own."""

import platform
import re
import shutil
from pathlib import Path

import pytest
from launching import Build, run

KERNEL_PACKAGE = "linux-image-cloud-amd64"
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /shm
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mount -t tmpfs shm /shm; mount -t cgroup2 cgroup /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
"""


def fetch_kernel(folder: Path) -> Path:
    """Unpacks the package, since installing it would change how this machine boots."""
    found = re.search(r"Depends: (\S+)", run(["apt-cache", "depends", KERNEL_PACKAGE]).output)
    if found is None:
        pytest.skip(f"apt does not offer Debian's {KERNEL_PACKAGE}")
    if not (folder / found[1]).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        script = 'apt-get download "$0" && dpkg-deb -x ./*.deb all && mv all/boot/vmlinuz-* "$0"'
        run(["sh", "-c", f"{script} && rm -r all ./*.deb", found[1]], cwd=folder).check()
    return folder / found[1]


def add(root: Path, file: Path | str, place: Path | str | None = None) -> None:
    """Copies a binary, and the libraries that it needs."""
    libraries = re.findall(r"(/\S+) \(0x", run(["ldd", file]).output)
    for source, name in [(file, place or file), *((each, each) for each in libraries)]:
        target = root / Path(name).relative_to("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def boot(build: Build, root: Path, script: str) -> str:
    """Adds a shell and Tenure to `root`, runs the script there, and gives what was printed."""
    tools = ("qemu-system-x86_64", "busybox", "cpio", "apt-get")
    if platform.machine() != "x86_64" or not all(map(shutil.which, tools)):
        pytest.skip("needs x86-64 and QEMU: scripts/install-packages.sh virtual-machine")
    kernel = fetch_kernel(build.folder / "guest-kernel")
    add(root, shutil.which("busybox"), "/bin/busybox")
    add(root, build.folder / "bin/tenure", "/bin/tenure")
    add(root, build.preload, f"/lib/{build.preload.name}")
    (root / "init").write_text(f"{INIT}{script}\npoweroff -f\n")
    (root / "init").chmod(0o755)
    image = root.with_suffix(".cpio")
    run(["sh", "-c", 'find . | cpio --quiet -o -H newc >"$0"', image], cwd=root).check()
    machine = ["-m", "1G", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
    boot = ["-kernel", kernel, "-initrd", image, "-append", "console=ttyS0 loglevel=1 panic=-1"]
    return run(["qemu-system-x86_64", *machine, *boot], timeout_s=3000).check().output
