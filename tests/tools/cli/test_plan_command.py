"""The flags, exit statuses and terminal manners of `tenure plan`."""

import json
import os
import pty
import random
import signal
import subprocess

import pytest

EASY = "id,lower,upper,size\na,0,3,4\nb,2,9,1\nc,3,9,4\n"
# Four bytes fit neither under the pinned buffer nor between it and byte 8.
PINNED = "id,lower,upper,size,offset\npinned,0,1,2,3\nfree,0,1,4,\n"


def endless():
    """A full arena of sizes that never add up exactly, which no search finishes."""
    chance = random.Random(1)
    live = [(0, 10**6)] * 30
    rows = []
    for step in range(1, 1500):
        at = chance.randrange(len(live) - 1)
        rows += [(lower, step, size + chance.randrange(999)) for lower, size in live[at : at + 2]]
        total = live[at][1] + live[at + 1][1]
        low = chance.randrange(1, total)
        live[at : at + 2] = [(step, low), (step, total - low)]
    lines = (f"{index},{lower},{upper},{size}\n" for index, (lower, upper, size) in enumerate(rows))
    return "id,lower,upper,size\n" + "".join(lines)


def test_the_summary_says_how_good_the_plan_is(plan):
    assert plan(EASY, "in.csv").stdout.startswith(
        "buffers      3\n"
        "arena        5 B (5 bytes), 1.0000x the lower bound\n"
        "lower bound  5 B (5 bytes), peak at step 2\n"
        "result       optimal: it meets the lower bound"
    )
    summary = json.loads(plan(PINNED, "in.csv", "--json", "--threads", "2").stdout)
    assert summary.pop("seconds") >= 0
    assert summary == {
        "result": "planned",
        "buffer_count": 2,
        "arena_bytes": 9,
        "lower_bound_bytes": 6,
        "peak_step": 0,
        "optimal": True,
        "interrupted": False,
    }


@pytest.mark.parametrize("validate", ["--validate", "--validate=true"])
def test_a_minimalloc_command_line_works(plan, tmp_path, validate):
    flags = ["--capacity=5", "--input=in.csv", "--output=out.csv", "--timeout=60s", validate]
    result = plan(EASY, *flags)
    assert (result.returncode, result.stderr) == (0, "PASS\n")
    assert (tmp_path / "out.csv").read_text().startswith("id,lower,upper,size,offset\na,0,3,4,")


def test_cannot_fit_differs_from_not_found(plan, tmp_path):
    proved = plan(PINNED, "in.csv", "--capacity", "8", "--output", "out.csv", "--json")
    assert (proved.returncode, json.loads(proved.stdout)["result"]) == (3, "cannot_fit")
    assert "cannot fit in 8 bytes: every plan needs at least 9" in proved.stderr

    bound = json.loads(plan(endless(), "in.csv", "--time-limit=0", "--json").stdout)
    capacity = f"--capacity={bound['lower_bound_bytes'] + 10**5}"
    late = plan(endless(), "in.csv", capacity, "--time-limit=0.01", "--output=out.csv", "--json")
    assert (late.returncode, json.loads(late.stdout)["result"]) == (4, "not_found")
    assert "was found in time, though one may exist" in late.stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs one input file, but got 0"),
        (["in.csv", "--input", "in.csv"], "needs one input file, but got 2"),
        (["in.csv", "--capacity", "lots"], "--capacity 'lots'"),
        (["in.csv", "--capacity", "0"], "holds nothing"),
        (["in.csv", "--time-limit=-1"], "cannot be negative"),
        (["in.csv", "--threads", "0"], "from 1 to 256"),
        (["in.csv", "--output", "./in.csv"], "would replace the input"),
        (["in.csv", "--output", "x", "--svg", "x"], "both name x"),
    ],
)
def test_a_wrong_command_line_is_refused(plan, arguments, message):
    result = plan(EASY, *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best_plan(plan, tenure, tmp_path):
    first = plan(endless(), "in.csv", "--time-limit=0", "--json")
    assert first.stderr == ""
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [tenure, "plan", "in.csv", "--time-limit=1h", "--threads=2", "--output=out.csv", "--json"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"x the lower bound" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        summary = json.load(process.stdout)
    os.close(screen)
    assert process.returncode == 130
    assert summary["interrupted"]
    assert summary["arena_bytes"] <= json.loads(first.stdout)["arena_bytes"]
    checked = json.loads(plan("", "out.csv", "--json").stdout)
    assert (checked["buffer_count"], checked["arena_bytes"]) == (2998, summary["arena_bytes"])
