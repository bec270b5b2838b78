"""What has to hold of the frames of every supported Python."""

import json
import re
from pathlib import Path

from recordings import PROGRAMS, Recorder

MOST_PYTHON_FRAMES = 128
MARK = "[inferred]"


def stacks_are_those_that_python_sees(recorder: Recorder, python: str | Path):
    result = recorder.run(python, PROGRAMS / "frames.py").check()
    assert result.errors == ""
    recording = recorder.read()
    seen = json.loads(result.output)
    assert len(seen) == 54
    for size, frames in seen.items():
        assert recording.python_frames(int(size)) == list(map(tuple, frames))[:MOST_PYTHON_FRAMES]
        native = [frame for frame in recording.frames(int(size)) if not frame.python]
        assert "libffi" in native[0].file or "_ctypes" in native[0].file
        assert len(native) < 16, "native frames stop at the interpreter's loop"
        assert MARK not in [frame.file for frame in native]


def a_workers_blocks_go_to_the_line_that_waits(recorder: Recorder, python: str | Path):
    script = PROGRAMS / "waiters.py"
    result = recorder.run(python, script, recorder.program("librecord_pool.so")).check()
    recording = recorder.read()
    lines = json.loads(result.output)
    assert len(lines) == 7
    for size, line in lines.items():
        files = [frame.file for frame in recording.frames(int(size))]
        assert files[0].endswith("librecord_pool.so")
        if line is None:
            assert MARK not in files
            assert recording.python_frames(int(size)) == []
        else:
            assert recording.python_frames(int(size))[0][:2] == (str(script), line)
            assert files[files.index(MARK) + 1] == str(script)


def threads_and_code_may_vanish_while_they_are_read(recorder: Recorder, python: str | Path):
    pool = recorder.program("librecord_pool.so")
    recorder.run(python, PROGRAMS / "turmoil.py", pool, "40").check()
    innermost = [
        stack[i + 1]
        for stack in recorder.read().stacks
        for i, frame in enumerate(stack)
        if frame.file == MARK
    ]
    assert any(re.fullmatch(r"visit-\d+\.py", each.file) and each.line == 3 for each in innermost)
    assert all(each.file.endswith(".py") or each.file[0] == "<" for each in innermost)


ALL = [
    stacks_are_those_that_python_sees,
    a_workers_blocks_go_to_the_line_that_waits,
    threads_and_code_may_vanish_while_they_are_read,
]
