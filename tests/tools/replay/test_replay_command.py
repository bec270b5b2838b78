"""`tenure replay`, as a user runs it."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from checkout import ROOT

MIB = 1 << 20
TRACES = ROOT / "bench" / "traces"

# Peak live bytes, then held/live under exact and rounded as simulated from their rounding rules.
RECORDED = {
    "bert-serve": (345_625_921, 7.23, 2.94),
    "bert-train": (803_014_273, 5.29, 2.93),
    "gpt-generate": (279_758_321, 24.82, 2.02),
    "numpy-features": (434_445_148, 31.71, 3.11),
    "vision-serve": (440_901_906, 16.63, 4.38),
}

SMALL = f"""time_us,event,id,bytes
1,alloc,0,{3 * MIB}
2,alloc,1,{MIB}
3,free,0,{3 * MIB}
4,alloc,2,{5 * MIB}
5,free,2,{5 * MIB}
"""


@pytest.fixture
def replay(tenure, tmp_path):
    """Runs the command on a path, or on a file with the given contents."""

    def run(trace, *flags):
        if not isinstance(trace, Path):
            contents = trace if isinstance(trace, bytes) else trace.encode()
            trace = tmp_path / "trace.csv"
            trace.write_bytes(contents)
        command = [tenure, "replay", trace, *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run


def figures(result):
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def complaint(result, exit_status):
    assert (result.returncode, result.stdout) == (exit_status, "")
    assert re.fullmatch(r"tenure replay: .*\n", result.stderr)
    return result.stderr


@pytest.mark.parametrize("name", RECORDED)
def test_each_policy_holds_what_its_rule_predicts(replay, name):
    live_bytes, exact_ratio, rounded_ratio = RECORDED[name]
    results = figures(replay(TRACES / f"{name}.csv", "--policy", "all", "--json"))["policies"]
    assert {result["peak_live_bytes"] for result in results} == {live_bytes}
    held = {result["policy"]: result["peak_held_bytes"] for result in results}
    assert round(held["exact"] / live_bytes, 2) == exact_ratio
    assert round(held["rounded"] / live_bytes, 2) == rounded_ratio
    assert live_bytes <= held["naive"] <= 1.01 * live_bytes
    assert live_bytes <= held["default"] <= 1.03 * live_bytes + 8 * MIB


def test_one_policy_gives_one_flat_object(replay):
    assert figures(replay(SMALL, "--policy=exact", "--json")) == {
        "policy": "exact",
        "device": "host",
        "peak_live_bytes": 6 * MIB,
        "peak_held_bytes": 9 * MIB,
        "allocation_count": 3,
        "device_allocation_count": 3,
        "moved_bytes": 0,
    }


def test_all_lists_what_each_policy_gives_alone(replay):
    names = ["default", "naive", "exact", "rounded"]
    alone = [figures(replay(SMALL, "--policy", name, "--json")) for name in names]
    assert figures(replay(SMALL, "--policy", "all", "--json")) == {"policies": alone}
    assert figures(replay(SMALL, "--json")) == alone[0]


def test_the_table_shows_the_same_figures(replay):
    table = replay(SMALL, "--policy", "all").stdout
    assert table.startswith("3 allocations on host, peak live 6.0 MiB\n")
    assert re.search(r"^exact +9\.0 MiB +1\.50 +3 +0 B$", table, re.MULTILINE)


def test_a_trace_saved_by_a_spreadsheet_gives_the_same_result(replay):
    rows = [";".join(f'"{value}"' for value in row.split(",")) for row in SMALL.splitlines()]
    saved = "Allocations;;;\r\n" + "\r\n;;;\r\n".join(rows)
    expected = figures(replay(SMALL, "--json"))
    for encoding in ["utf-8-sig", "utf-16"]:
        assert figures(replay(saved.encode(encoding), "--json")) == expected


def test_a_dash_reads_standard_input(tenure):
    command = [tenure, "replay", "--json", "-"]
    result = subprocess.run(command, input=SMALL, capture_output=True, text=True, timeout=120)
    assert figures(result)["peak_live_bytes"] == 6 * MIB


@pytest.mark.parametrize("policy", ["default", "naive", "exact", "rounded"])
def test_the_limit_admits_the_peak_and_names_the_line_past_it(replay, policy):
    assert figures(replay(SMALL, "--policy", policy, "--limit", "6M", "--json"))
    message = complaint(replay(SMALL, "--policy", policy, "--limit", str(6 * MIB - 1)), 1)
    assert "line 5: cannot allocate 5.0 MiB" in message
    assert message.count("raise") == 1


@pytest.mark.parametrize("policy", ["default", "naive", "exact", "rounded"])
@pytest.mark.parametrize("size_bytes", [2**60, 2**64 - 1])
def test_a_request_that_no_device_can_serve_names_its_line(replay, policy, size_bytes):
    trace = f"event,id,bytes\nalloc,0,{size_bytes}\n"
    assert "line 2: " in complaint(replay(trace, "--policy", policy), 1)


def test_touch_refuses_more_than_the_cgroup_has_room_for(replay, tmp_path, monkeypatch):
    monkeypatch.setenv("TENURE_CGROUP", str(tmp_path))
    (tmp_path / "memory.max").write_text(f"{64 * MIB}\n")
    (tmp_path / "memory.current").write_text(f"{60 * MIB}\n")
    message = complaint(replay(SMALL, "--policy", "exact", "--touch"), 1)
    assert "cannot touch 9.0 MiB on host: 4.0 MiB is free" in message
    assert figures(replay(SMALL, "--json"))
    (tmp_path / "memory.current").write_text("0\n")
    assert figures(replay(SMALL, "--touch", "--json"))


def sorted_by(column, text):
    header, *rows = text.splitlines()
    rows.sort(key=lambda row: int(row.split(",")[column]))
    return "\n".join([header, *rows])


@pytest.mark.parametrize("column", [2, 3])
def test_a_trace_sorted_by_id_or_size_gives_the_clean_result(replay, column):
    clean = (TRACES / "bert-serve.csv").read_text()
    result = replay(sorted_by(column, clean), "--policy", "exact", "--json")
    assert "warning: time_us goes backwards" in result.stderr
    assert json.loads(result.stdout) == figures(replay(clean, "--policy", "exact", "--json"))


@pytest.mark.parametrize(
    "times",
    [
        ["0.25", "0.5", "1.125", "4", "5"],
        ["500", "600", '"1,200"', '"1,300"', '"1,000,000"'],
        ["1.11E+05", "1.12E+05", "1.13E+05", "1.01E+06", "2e+06"],
    ],
)
def test_times_give_the_order_however_they_are_written(replay, times):
    header, *rows = SMALL.splitlines()
    timed = [time + row[1:] for time, row in zip(times, rows, strict=True)]
    result = replay("\n".join([header, *(timed[i] for i in (0, 2, 1, 3, 4))]), "--json")
    assert json.loads(result.stdout)["peak_live_bytes"] == 6 * MIB
    result = replay("\n".join([header, timed[0], timed[2], timed[1]]), "--json")
    assert json.loads(result.stdout)["peak_live_bytes"] == 4 * MIB


def test_a_sort_that_lost_the_order_is_refused(replay):
    tied = sorted_by(2, SMALL.replace("4,alloc", "3,alloc"))
    message = complaint(replay(tied), 1)
    assert "sorted by id" in message
    assert "the peak depends on the order" in message
    header, *rows = SMALL.splitlines()
    message = complaint(replay("\n".join([header, *reversed(rows)])), 1)
    assert "time_us goes backwards on line 3: sort the rows by it" in message


def test_a_clock_that_jitters_is_no_error(replay):
    text = SMALL.replace("4,alloc", "3,alloc").replace("5,free", "2,free")
    assert json.loads(replay(text, "--json").stdout)["peak_live_bytes"] == 6 * MIB


def test_a_bad_file_is_named_with_its_cause(replay, tenure, tmp_path):
    assert "trace.csv: line 7: free of unknown id 9" in complaint(replay(SMALL + "6,free,9,1"), 1)
    assert "No such file" in complaint(replay(tmp_path / "absent.csv"), 1)
    assert "Is a directory" in complaint(replay(tmp_path), 1)
    assert "binary" in complaint(replay(tenure), 1)


def test_control_characters_in_a_file_never_reach_the_terminal(replay):
    assert r"event '\x1b[2J'" in complaint(replay(SMALL + "6,\x1b[2J,9,1"), 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--policy", "best"], "unknown policy 'best'"),
        (["--limit", "lots"], "--limit 'lots': not a size"),
        (["--limit", "0"], "--limit '0' allows nothing"),
        (["--device", "tpu"], "unknown backend 'tpu'"),
        (["--fast"], "unknown option '--fast'"),
        (["second.csv"], "needs one trace file"),
    ],
)
def test_bad_usage_names_the_argument(replay, flags, cause):
    assert cause in complaint(replay(SMALL, *flags), 2)
