"""Python frames, in every CPython that can be found."""

import json
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from launching import run
from recordings import PROGRAMS, Recorder

MOST_PYTHON_FRAMES = 128


def find_python(version: str) -> str:
    """Looks in TENURE_TEST_PYTHONS (a list like PATH), on PATH and in pyenv."""
    folders = [
        *os.environ.get("TENURE_TEST_PYTHONS", "").split(":"),
        *sorted(Path.home().glob(".pyenv/versions/*/bin")),
        *os.get_exec_path(),
    ]
    for folder in filter(None, folders):
        found = shutil.which(f"python{version}", path=folder)
        if found and run([found, "-S", "-c", ""]).status == 0:
            return found
    pytest.skip(f"no python{version}: name its folder in TENURE_TEST_PYTHONS")


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_stacks_are_those_that_python_sees(recorder: Recorder, version: str):
    result = recorder.run(find_python(version), PROGRAMS / "frames.py").check()
    assert result.errors == ""
    recording = recorder.read()
    seen = json.loads(result.output)
    assert len(seen) == 54
    for size, frames in seen.items():
        assert recording.python_frames(int(size)) == list(map(tuple, frames))[:MOST_PYTHON_FRAMES]
        native = [frame for frame in recording.frames(int(size)) if not frame.python]
        assert "libffi" in native[0].file or "_ctypes" in native[0].file
        assert len(native) < 16, "native frames stop at the interpreter's loop"


@pytest.mark.parametrize("version", ["3.10", "3.14t", "3.15t"])
def test_other_pythons_get_native_frames_and_are_told(recorder: Recorder, version: str):
    source = "import ctypes; ctypes.CDLL(None).malloc(100001)"
    result = recorder.run(find_python(version), "-c", source).check()
    recording = recorder.read()
    note = recording.one("note").note
    assert re.match(rf"Python {version.rstrip('t')}\.\d+.* only native frames", note)
    assert result.notes == [f"tenure: {note}"]
    assert len(recording.frames(100001)) > 3
    assert recording.python_frames(100001) == []


def test_an_interpreter_loaded_late_is_found(recorder: Recorder):
    library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    if ".so" not in library.name or not library.exists() or sys.version_info < (3, 11):
        pytest.skip("needs the shared library of a supported Python")
    command = (recorder.program("record_subject"), "embeds_python", library)
    recorder.run(*command, env={"PYTHONHOME": sys.base_prefix}).check()
    assert recorder.read().python_frames(100001) == [("<string>", 2, "<module>")]


def test_teardown_is_marked_between_atexit_and_the_clearing_of_modules(recorder: Recorder):
    recording = recorder.python(
        "import atexit; kept = bytearray(100000); atexit.register(bytearray, 200000)"
    )
    block = recording.one("allocate", size=100001)
    teardown_ns = recording.one("teardown").time_ns
    assert recording.one("allocate", size=200001).time_ns <= teardown_ns
    assert recording.all("free", id=block.id)[-1].time_ns >= teardown_ns


def test_teardown_is_marked_before_the_last_collection_of_garbage(recorder: Recorder):
    recording = recorder.python("""import gc, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
gc.set_threshold(10**9)
cycle = Slow()
cycle.itself = cycle
del cycle
kept = bytearray(100000)
""")
    freed_ns = recording.all("free", id=recording.one("allocate", size=100001).id)[-1].time_ns
    assert freed_ns - recording.one("teardown").time_ns >= 300_000_000


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_are_recorded(recorder: Recorder, tmp_path: Path, method: str):
    script = tmp_path / "workers.py"
    script.write_text(f"""import multiprocessing
def work(size):
    bytearray(size)
if __name__ == "__main__":
    for size in (1000000, 2000000):
        worker = multiprocessing.get_context({method!r}).Process(target=work, args=(size,))
        worker.start()
        worker.join()
""")
    assert recorder.run(sys.executable, "-W", "error", script).check().errors == ""
    recording = recorder.read_when_complete()
    owners = {recording.one("allocate", size=size).process for size in (1000001, 2000001)}
    assert len(owners - {0}) == 2
    assert recording.python_frames(2000001)[0] == (str(script), 3, "work")
