"""Recordings of Python programs: finding the interpreter, its teardown and its workers."""

import sys
import sysconfig
from pathlib import Path

import pytest
from recordings import Recorder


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
