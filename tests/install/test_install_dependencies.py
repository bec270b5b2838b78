"""A build that lacks something fails and names it, and so do tests that lack OpenCL."""

import json
import os
import re
import subprocess
import sys

import pytest
from checkout import ROOT

HEADERS = {
    "CUDA": ("cuda.h", "nvidia-cuda-runtime"),
    "OPENCL": ("CL/cl_layer.h", "opencl-c-headers"),
    "VULKAN": ("vulkan/vulkan_core.h", "libvulkan-dev"),
    "VALGRIND": ("valgrind/memcheck.h", "valgrind"),
    "DW": ("elfutils/libdwfl.h", "libdw-dev"),
    "CSV": ("csv.h", "libcsv-dev"),
    "EVENT": ("event2/http.h", "libevent-dev"),
    "Z": ("zlib.h", "zlib1g-dev"),
}


def run(*command, **variables):
    environment = {**os.environ, **variables}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, env=environment, text=True, check=False, **streams)


@pytest.fixture(scope="module")
def no_headers(tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    return [f"-DCMAKE_FIND_ROOT_PATH={empty}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]


@pytest.fixture(scope="module")
def configure(build_dir, tmp_path_factory):
    """Each call starts from the defaults, but the compiler is examined only once."""
    folder = tmp_path_factory.mktemp("configured")
    cuda = re.search("TENURE_CUDA_INCLUDE_DIR:.*", (build_dir / "CMakeCache.txt").read_text())
    defaults = ["-UTENURE_*", "-UCMAKE_FIND_ROOT_PATH*", f"-D{cuda[0]}"]
    return lambda *options: run("cmake", "-S", ROOT, "-B", folder, *defaults, *options)


def advice(result):
    assert result.returncode != 0, result.stdout
    return dict(re.findall(r"^ +(\S+): install (.*)", result.stdout, re.MULTILINE))


@pytest.mark.parametrize("name", HEADERS)
def test_one_missing_header_stops_the_build(configure, tmp_path, name):
    header, package = HEADERS[name]
    missing = advice(configure(f"-DTENURE_{name}_INCLUDE_DIR={tmp_path}"))
    assert list(missing) == [header] and package in missing[header]


def test_a_missing_library_stops_the_build(configure, tmp_path):
    assert "libdw-dev" in advice(configure(f"-DTENURE_DW_LIBRARY={tmp_path}/libdw.so"))["libdw"]


def test_an_old_cuda_header_stops_the_build(configure, tmp_path):
    (tmp_path / "cuda.h").write_text("#define CUDA_VERSION 11080\n")
    result = configure(f"-DTENURE_CUDA_INCLUDE_DIR={tmp_path}")
    assert result.returncode != 0 and "older than CUDA 12" in " ".join(result.stdout.split())


def test_pip_names_all_that_is_missing_at_once(no_headers, tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "--no-index", "--no-build-isolation"]
    missing = advice(run(*pip, "--wheel-dir", tmp_path, ROOT, CMAKE_ARGS=" ".join(no_headers)))
    for header, package in HEADERS.values():
        assert package in missing[header]


def test_the_library_alone_needs_no_header_but_those_of_libc(configure, no_headers):
    off = [f"-DTENURE_{part}=OFF" for part in ("COMMAND", "OPENCL", "CUDA", "VULKAN", "VALGRIND")]
    result = configure(*no_headers, *off)
    assert result.returncode == 0, result.stdout


def test_a_device_test_fails_without_an_opencl_driver(build_dir, tmp_path):
    ctest = ["ctest", "--show-only=json-v1", "-R", r"^test_opencl_device\.opencl$"]
    listing = subprocess.check_output(ctest, cwd=build_dir / "tests/memory/device/opencl")
    (test,) = json.loads(listing)["tests"]
    assert not [each for each in test["properties"] if each["name"].startswith("SKIP")]
    result = run(*test["command"], TENURE_TEST_DEVICE="opencl", OCL_ICD_VENDORS=str(tmp_path))
    assert result.returncode == 1 and "found no platform" in result.stdout
