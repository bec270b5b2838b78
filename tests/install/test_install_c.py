"""C and C++ programs build against an installed and moved tree, as the manual shows."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from checkout import ROOT

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]

OPEN_DEVICE = """
#include <stdio.h>
#include <tenure/tenure.h>
int main(int count, char **arguments) {
    tn_device *device;
    tn_status status = tn_device_open(arguments[count - 1], &device);
    puts(tn_status_message());
    return status != TN_UNAVAILABLE;
}
"""

PLUG_IN = """
#include <tenure/tenure.h>
int leave_a_cache(void) {
    tn_pool *pool;
    void *data;
    return tn_pool_get_default(&pool) || tn_pool_allocate(pool, 64 << 20, 0, &data) ||
           tn_pool_free(pool, data);
}
"""

PLUG_IN_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(plug C)
find_package(tenure REQUIRED)
add_library(plug MODULE plug.c)
target_link_libraries(plug PRIVATE {})
"""

PLUG_IN_HOST = """
import _ctypes, ctypes, os, sys, time
plug = ctypes.CDLL(sys.argv[1])
assert plug.leave_a_cache() == 0
_ctypes.dlclose(plug._handle)
while len(os.listdir("/proc/self/task")) > 1:
    time.sleep(0.02)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_manual(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


def needed(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", path))


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtenure.so")).parent


@pytest.fixture
def project(tmp_path):
    (tmp_path / "main.c").write_text(from_manual("runtimes/pools.md", "c"))
    return tmp_path


def pkg_config(libraries, *flags):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    return shlex.split(run("pkg-config", *flags, "tenure", env=environment))


def exported(libraries):
    symbols = run("nm", "--dynamic", "--defined-only", libraries / "libtenure.so").splitlines()
    return [line.split()[-1] for line in symbols if line.split()[1] != "A"]


def test_cmake_finds_the_shared_and_the_static_library(prefix, project):
    static = "add_executable(alone main.c)\ntarget_link_libraries(alone tenure::tenure_static)\n"
    (project / "CMakeLists.txt").write_text(from_manual("install.md", "cmake") + static)
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    run(project / "build/app")
    run(project / "build/alone")
    assert str(prefix) in run("ldd", project / "build/app")
    assert "libtenure.so.0" not in needed(project / "build/alone")


@pytest.mark.parametrize("way", ["tenure::tenure", "tenure::tenure_static", "by hand"])
def test_a_plug_in_can_be_closed_while_the_default_pools_thread_runs(libraries, tmp_path, way):
    (tmp_path / "plug.c").write_text(PLUG_IN)
    if way == "by hand":
        flags = [*pkg_config(libraries, "--cflags"), libraries / "libtenure.a", "-pthread", "-ldl"]
        run("cc", "-shared", "-fPIC", "plug.c", *flags, "-o", "libplug.so", cwd=tmp_path)
    else:
        (tmp_path / "CMakeLists.txt").write_text(PLUG_IN_PROJECT.format(way))
        run("cmake", ".", f"-Dtenure_DIR={libraries}/cmake/tenure", cwd=tmp_path)
        run("cmake", "--build", tmp_path)
    run(sys.executable, "-c", PLUG_IN_HOST, tmp_path / "libplug.so", timeout=120)


def test_cmake_refuses_an_installation_that_is_too_old(prefix, project):
    text = "cmake_minimum_required(VERSION 3.18)\nproject(app NONE)\nfind_package(tenure 99)\n"
    (project / "CMakeLists.txt").write_text(text)
    folder = next(prefix.rglob("tenure-config.cmake")).parent
    command = ["cmake", "-S", project, "-B", project / "build", f"-Dtenure_DIR={folder}"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert 'with requested version "99"' in " ".join(errors.split())


def test_pkg_config_links_the_shared_library(libraries, project):
    run("cc", "main.c", *pkg_config(libraries, "--cflags", "--libs"), cwd=project)
    assert "libtenure.so.0" in needed(project / "a.out")
    run(project / "a.out", env={"LD_LIBRARY_PATH": str(libraries)})


def test_pkg_config_links_a_static_program(libraries, project):
    flags = pkg_config(libraries, "--static", "--cflags", "--libs")
    run("cc", "-static", "main.c", *flags, cwd=project)
    assert needed(project / "a.out") == []
    run(project / "a.out")


@pytest.mark.parametrize("backend", ["opencl", "cuda", "vulkan", "metal"])
def test_a_static_program_is_refused_a_driver(libraries, tmp_path, backend):
    (tmp_path / "main.c").write_text(OPEN_DEVICE)
    flags = pkg_config(libraries, "--static", "--cflags", "--libs")
    run("cc", "-static", "main.c", *flags, cwd=tmp_path)
    assert "without -static" in run(tmp_path / "a.out", backend)


def test_the_packages_state_the_commands_version(prefix, libraries):
    version = run(prefix / "bin/tenure", "--version").split()[1]
    assert pkg_config(libraries, "--modversion") == [version]


def test_no_installed_text_names_the_build_or_the_first_prefix(prefix, build_dir):
    places = [str(place).encode() for place in (ROOT, build_dir, prefix.parent)]
    for path in prefix.rglob("*"):
        contents = path.read_bytes() if path.is_file() else b""
        if not contents.startswith((b"\x7fELF", b"!<arch>")):
            assert not any(place in contents for place in places), path
        elif contents.startswith(b"\x7fELF"):
            assert not re.search(r"PATH\).*\[/", run("readelf", "--dynamic", path)), path


@pytest.mark.parametrize(
    "compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]], ids=["C", "C++"]
)
def test_each_header_compiles_alone(prefix, tmp_path, compiler):
    for header in prefix.glob("include/tenure/*.h"):
        (tmp_path / header.stem).write_text(f"#include <tenure/{header.name}>\nextern int x;\n")
    run(*compiler, *STRICT, "-fsyntax-only", f"-I{prefix}/include", *tmp_path.iterdir())


def test_cpp_links_every_function_through_the_one_header(libraries, project):
    names = [symbol.partition("@")[0] for symbol in exported(libraries)]
    table = "".join(f"auto *use_{name} = &{name};\n" for name in names)
    (project / "all.cpp").write_text(f"#include <tenure/tenure.h>\n{table}int main() {{}}\n")
    flags = pkg_config(libraries, "--cflags", "--libs")
    run("c++", "-std=c++20", *STRICT, "all.cpp", *flags, cwd=project)


def test_the_library_exports_the_declared_functions_with_versions(prefix, libraries):
    headers = "".join(path.read_text() for path in prefix.glob("include/tenure/*.h"))
    declared = set(re.findall(r"^TN_API [^(]*?(tn_\w+)\(", headers, re.MULTILINE))
    assert "tn_pool_create" in declared
    symbols = [symbol.split("@@TENURE_") for symbol in exported(libraries)]
    assert {name for name, _version in symbols} == declared


def test_the_static_library_defines_only_prefixed_names(libraries):
    listing = run("nm", "--extern-only", "--defined-only", libraries / "libtenure.a")
    names = re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE)
    assert "tn_pool_create" in names
    assert [name for name in names if not name.startswith("tn_")] == []


def test_the_library_needs_only_the_c_library(libraries):
    c_library = re.compile(r"(libc|libdl|libpthread|ld-linux.*)\.so\.\d")
    names = needed(libraries / "libtenure.so")
    assert "libc.so.6" in names
    assert [name for name in names if not c_library.fullmatch(name)] == []
