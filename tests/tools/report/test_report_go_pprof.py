"""`tenure report --pprof`, read by `go tool pprof`."""

import re
import shutil
import sys

import pytest
from reporting import PROGRAMS, marked, record, report, run

PROGRAM = PROGRAMS / "spike_and_keep.py"


@pytest.fixture(scope="module")
def pprof(tenure, tmp_path_factory):
    if shutil.which("go") is None:
        pytest.skip("needs Go: scripts/install-packages.sh pprof")
    folder = tmp_path_factory.mktemp("pprof")
    path = record(tenure, folder / "run", "env", "TENURE_KEEP=0", sys.executable, PROGRAM)
    report(tenure, path, "--pprof", folder / "heap.pb.gz")

    def show(*flags):
        result = run("go", "tool", "pprof", "-unit=MB", *flags, folder / "heap.pb.gz")
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return show


def mib_of(pattern, text):
    found = re.search(pattern, text, re.MULTILINE)
    assert found, text
    return float(found[1])


def test_the_default_view_is_what_was_held_at_the_end(pprof):
    text = pprof("-top", "-lines")
    assert "Type: inuse_space" in text
    line = marked(PROGRAM, "# kept")[1]
    assert 12 <= mib_of(rf"([\d.]+)MB +\S+% +spike_and_keep.<module> \S+:{line}$", text) < 13


def test_the_peak_is_listed_beside_its_source(pprof):
    text = pprof("-sample_index=peak_space", r"-list=spike_and_keep\.spike")
    assert 48 <= mib_of(r"([\d.]+)MB +\d+:.*# spike$", text) < 49


def test_labels_give_the_owner_and_the_kind(pprof):
    text = pprof("-top", "-tagleaf=owner", "-tagfocus=kind=pool")
    line = marked(PROGRAM, "# kept")[1]
    assert 12 <= mib_of(rf"^ *([\d.]+)MB .*spike_and_keep.py:{line} in ", text) < 13
