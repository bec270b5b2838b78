"""Python frames in every CPython that scripts/make-pythons.sh installs."""

import re
from pathlib import Path

import frame_checks
import pytest
from checkout import ROOT
from launching import run
from recordings import PROGRAMS, Recorder
from test_record_samples import check_counted_once

LISTED = (ROOT / "scripts/requirements/pythons.txt").read_text()
SUPPORTED = [name for name in re.findall(r"^3\S+", LISTED, re.MULTILINE) if name != "3.10"]


def find_python(build_dir: Path, name: str) -> Path:
    python = build_dir / f"pythons/{name}/bin/python{name}"
    if not python.exists():
        pytest.skip(f"needs scripts/make-pythons.sh {build_dir}/pythons")
    return python


@pytest.mark.parametrize("check", frame_checks.ALL)
@pytest.mark.parametrize("name", SUPPORTED)
def test_frames(recorder: Recorder, build_dir: Path, name: str, check):
    check(recorder, find_python(build_dir, name))


@pytest.mark.parametrize("name", sorted({*SUPPORTED, "3.15t"}))
def test_offsets_are_those_of_the_headers(build_dir: Path, tmp_path: Path, name: str):
    """The headers of a release also describe its free-threaded build."""
    python = find_python(build_dir, name if name in SUPPORTED else name.rstrip("t"))
    (include,) = (python.parents[1] / "include").glob("python3*")
    flags = ["-DPy_GIL_DISABLED=1"] if name.endswith("t") else []
    program = tmp_path / "layout"
    source = PROGRAMS / "layout.c.in"
    run(["cc", "-xc", *flags, f"-I{include}", f"-I{ROOT / 'src'}", source, "-o", program]).check()
    assert run([program]).check().output == f"{name}\n"


@pytest.mark.parametrize(
    ("name", "allocator"), [*((name, "") for name in ("3.10", *SUPPORTED)), ("3.13", "mimalloc")]
)
def test_objects_count_once(recorder: Recorder, build_dir: Path, name: str, allocator: str):
    check_counted_once(recorder, find_python(build_dir, name), allocator, "")


def test_an_older_python_gets_native_frames_and_is_told(recorder: Recorder, build_dir: Path):
    source = "import ctypes; ctypes.CDLL(None).malloc(100001)"
    result = recorder.run(find_python(build_dir, "3.10"), "-c", source).check()
    recording = recorder.read()
    note = recording.one("note").note
    assert re.match(r"Python 3\.10\.\d+.* only native frames", note)
    assert result.notes == [f"tenure: {note}"]
    assert len(recording.frames(100001)) > 3
    assert recording.python_frames(100001) == []
