"""CPython's, NumPy's and PyTorch's own tests end alike with `tenure run` and without, one by one.

No test that reaches for another host is among them. PyTorch's wheel has none of its test files, so
TENURE_PYTORCH_TESTS names the `test` folder of its source.
"""

import importlib.util
import os
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from launching import Build, run

CPYTHON = {
    "memory": "gc weakref finalization tracemalloc mmap ctypes memoryview buffer array bytes "
    "resource sys",
    "c-api": "capi embed faulthandler _xxsubinterpreters",
    "threads": "thread threading threading_local threadedtempfile threadsignals queue",
    "processes": "fork1 wait3 wait4 os posix popen pty subprocess",
    "signals": "signal",
    "objects": "list dict set tuple deque ordered_dict unicode long struct descr class generators "
    "coroutines exceptions frame code functools marshal",
    "libraries": "json re zlib bz2 lzma hashlib sqlite3 xml_etree_c pyexpat csv memoryio fileio",
}
NUMPY = Path(np.__file__).parent
NUMPY_PARTS = {
    "arrays": "_core/tests/test_[a-m]*.py",
    "functions": "_core/tests/test_[!a-m]*.py",
    "linalg": "linalg/tests/test_*.py",
    "fft": "fft/tests/test_*.py",
}
PYTORCH = ["torch", "view_ops", "indexing", "multiprocessing", "numpy_interop", "dlpack"]

REPORT = "report.xml"
ENVIRONMENT = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}


def read_outcomes(report):
    """How each test ended, with what it recorded. Several tests may have one name."""
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        ends = [each.tag for each in case if each.tag in ("skipped", "failure", "error")]
        values = [each.get("value") for each in case.iter("property")]
        name = f"{case.get('classname', '')} {case.get('name')}".strip()
        outcomes.setdefault(name, []).append((ends[0] if ends else "passed", *values))
    return {name: sorted(ends) for name, ends in outcomes.items()}


def outcomes_of(command, folder):
    folder.mkdir()
    # An empty configuration keeps this project's own out of the others' tests.
    (folder / "pytest.ini").touch()
    result = run(command, ENVIRONMENT, cwd=folder, timeout_s=1500)
    log = result.output[-4000:] + result.errors[-4000:]
    assert (folder / REPORT).exists(), f"exit status {result.status}\n{log}"
    return read_outcomes(folder / REPORT)


def pytest_on(root, *arguments):
    flags = ["-q", "--tb=line", "-m", "not slow", "-p", "no:cacheprovider", "--junit-xml", REPORT]
    places = ["-c", "pytest.ini", "--rootdir", root, "--confcutdir", root]
    return [sys.executable, "-m", "pytest", *flags, *places, *arguments]


@pytest.fixture
def differences(build_dir, tmp_path):
    def compare(command):
        plain = outcomes_of(command, tmp_path / "plain")
        managed = Build(build_dir).tenure_run(*command, flags="--quiet")
        tenure = outcomes_of(managed, tmp_path / "tenure")
        counts = Counter(end[0] for ends in plain.values() for end in ends)
        print(f"without Tenure: {dict(counts)}")
        assert counts["passed"] > counts["failure"] + counts["error"]
        pairs = {name: (plain.get(name), tenure.get(name)) for name in plain | tenure}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    return compare


def test_a_test_that_can_tell_tenure_is_found_to_differ(differences, tmp_path):
    (tmp_path / "test_two.py").write_text(
        "def test_blind(): pass\ndef test_blind_too(): pass\n"
        "def test_telling(): assert 'libtenure-preload' not in open('/proc/self/maps').read()\n"
    )
    found = differences(pytest_on(tmp_path, tmp_path / "test_two.py"))
    assert found == {"test_two test_telling": ([("passed",)], [("failure",)])}


@pytest.mark.parametrize("part", CPYTHON)
def test_cpython(differences, part):
    if importlib.util.find_spec("test.test_gc") is None:
        pytest.skip("this Python has no tests; Debian's are in libpython3-testsuite")
    modules = [f"test_{name}" for name in CPYTHON[part].split()]
    # With -j, each module has its own process.
    command = [sys.executable, "-m", "test", "-j1", "--junit-xml", REPORT, *modules]
    assert differences(command) == {}


@pytest.mark.parametrize("part", NUMPY_PARTS)
def test_numpy(differences, part):
    files = sorted(NUMPY.glob(NUMPY_PARTS[part]))
    if not files:
        pytest.skip("this NumPy was installed without its tests")
    assert differences(pytest_on(NUMPY, *files)) == {}


def test_pytorch_operators(differences):
    here = Path(__file__).parent
    assert differences(pytest_on(here, here / "torch_operators.py")) == {}


@pytest.mark.parametrize("part", PYTORCH)
def test_pytorch(differences, part):
    if not (folder := os.environ.get("TENURE_PYTORCH_TESTS")):
        pytest.skip("TENURE_PYTORCH_TESTS does not name the test folder of PyTorch's source")
    root = Path(folder).resolve()
    assert differences(pytest_on(root, "--noconftest", root / f"test_{part}.py")) == {}
