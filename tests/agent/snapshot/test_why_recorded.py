"""Chains in recordings and reports."""

import sys

import pytest
from asking import HOLDERS, SECRET, holders_of, report
from launching import run

LEAKS = """
import os, signal, time
def serve(kept):
    for _ in range(100):
        kept.append(bytearray(100_000))
        time.sleep(0.004)
history = []
"""


@pytest.mark.parametrize(
    "ending",
    [
        "serve(history)",
        "import atexit; atexit.register(history.clear); serve(history)",
        "import atexit; atexit.register(history.clear); serve(history); raise SystemExit",
        "serve(history); os._exit(0)",
        "serve(history); signal.raise_signal(signal.SIGTERM)",
        "os.wait() if os.fork() else (serve(history), os._exit(0))",
    ],
)
def test_chains_are_taken_however_the_process_leaves(build, tmp_path, ending):
    result = report(build, tmp_path, sys.executable, "-S", "-c", LEAKS + ending)
    assert holders_of(result["peak_owners"]) == ["__main__.history"]


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "return"])
def test_a_snapshot_taken_as_it_ran_has_what_is_gone_at_the_end(build, tmp_path, ending):
    """It leaks until its recording has a chain."""
    script = f"""
import os, time
def main():
    frames = []
    while len(frames) < 100 or b"frames in main" not in open("{tmp_path}/run.tenure", "rb").read():
        for _ in range(20):
            frames.append(bytearray(100_000))
            time.sleep(0.01)
    {ending}
main()
"""
    (tmp_path / "app.py").write_text(script)
    result = report(build, tmp_path, sys.executable, "-S", tmp_path / "app.py")
    assert holders_of(result["growing"] + result["doubtful"]) == ["frames in main"]
    assert result["complete"]
    assert len(result["processes"]) == 1


def test_an_attribute_that_only_the_script_itself_spells_is_named(build, tmp_path):
    script = "class Job: results = []\nJob.results += [bytearray(100_000) for _ in range(30)]"
    result = report(build, tmp_path, sys.executable, "-S", "-c", script)
    assert result["peak_owners"][0]["kept_by"][0]["text"].startswith("__main__.Job.results (")


def test_an_interrupted_function_still_has_its_locals(build, tmp_path):
    script = LEAKS + "def main():\n rows = []; serve(rows); raise KeyboardInterrupt\nmain()"
    (chain,) = report(build, tmp_path, sys.executable, "-S", "-c", script)["peak_owners"][0][
        "kept_by"
    ]
    assert chain["text"] == "local rows in main (list of 100) -> bytearray, 98 KiB"
    assert chain["cause"] is None


def test_uncollected_garbage_is_not_called_a_leak(build, tmp_path):
    script = """
import gc, time
gc.disable()
for _ in range(200):
    cycle = [bytearray(100_000)]
    cycle.append(cycle)
    time.sleep(0.005)
"""
    result = report(build, tmp_path, sys.executable, "-S", "-c", script)
    assert result["outcome"] == "cannot_tell"
    assert result["doubtful"][0]["kept_by"][0]["cause"] == "garbage"


def test_a_lost_block_is_kept_by_nothing(build, tmp_path):
    (tmp_path / "lose.c").write_text(
        "#include <stdlib.h>\n#include <string.h>\n"
        "int main(void) { for (int i = 0; i < 2000; i++) memset(malloc(3000), 1, 3000); }"
    )
    run(["cc", "-g", "lose.c", "-o", "lose"], cwd=tmp_path).check()
    (chain,) = report(build, tmp_path, tmp_path / "lose")["end_owners"][0]["kept_by"]
    assert (chain["text"], chain["cause"]) == ("nothing", "lost")


def test_no_output_has_a_value_or_a_key(build, tenure, tmp_path):
    script = f"""
import os, time
by_user = {{}}
for number in range(300):
    by_user[os.environ["SECRET"] + str(number)] = os.environ["SECRET"] * 20_000
    time.sleep(0.004)
exec(open("{HOLDERS}").read())
"""
    (tmp_path / "app.py").write_text(script)
    report(build, tmp_path, sys.executable, tmp_path / "app.py")
    recording, page = tmp_path / "run.tenure", tmp_path / "page.html"
    run([tenure, "report", "--html", page, recording]).check()
    outputs = [
        run([tenure, "report", *flags, recording]).check().output for flags in ([], ["--json"])
    ]
    for output in [*outputs, page.read_text(), recording.read_text(errors="replace")]:
        assert "__main__.by_user" in output
        assert SECRET[:7] not in output


def test_it_can_be_turned_off_and_growth_says_why_it_has_no_chain(build, tmp_path):
    command = [sys.executable, "-S", "-c", LEAKS + "serve(history); serve(history)"]
    result = report(build, tmp_path, *command, env={"TENURE_WHY": "0"})
    assert result["peak_owners"][0]["kept_by"] == []
    finding = (result["growing"] + result["doubtful"])[0]
    assert finding["kept_by_problem"].startswith("no snapshot has seen it")
