"""Whose frames a block gets, in the Python that runs the tests."""

import sys

import frame_checks
import pytest
from recordings import Recorder

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="needs CPython 3.11 or later")


@pytest.mark.parametrize("check", frame_checks.ALL)
def test_frames(recorder: Recorder, check):
    check(recorder, sys.executable)


def test_tenures_own_frames_own_nothing(recorder: Recorder, build_dir):
    source = "import tenure\nkept = tenure.empty((1000003,), 'uint8')"
    recorder.run(sys.executable, "-c", source, env={"PYTHONPATH": build_dir / "python"}).check()
    recording = recorder.read()
    assert recording.python_frames(1000003) == [("<string>", 2, "<module>")]
    files = {frame.file for stack in recording.stacks for frame in stack}
    assert not [file for file in files if "/tenure/_" in file or "/libtenure" in file]
