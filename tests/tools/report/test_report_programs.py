"""The verdict and its line for real programs under the recorder."""

import json
import os
import re
import shutil
import sys

import pytest
from reporting import (
    HOSTILE,
    PROGRAMS,
    marked,
    record,
    report,
    report_json,
    run,
    where,
)

RESULTS = PROGRAMS / "keeps_results.py"


def test_kept_results_are_found_at_the_users_line(tenure, tmp_path):
    path = record(tenure, tmp_path / "run.rec", sys.executable, RESULTS, "leak")
    finding = report_json(tenure, path)["growing"][0]
    assert where(finding["frames"][0]) == marked(RESULTS, "# leak")
    assert [frame["function"] for frame in finding["frames"]] == ["step", "main", "<module>"]
    assert (finding["bytes"], finding["count"]) == pytest.approx((120 * 2**17, 120), rel=0.02)
    assert "site-packages/numpy" in finding["inner_frames"][-1]["file"]
    assert "kept.append(np.mean(hidden, axis=0))" in report(tenure, path)


def test_weights_and_a_bounded_cache_are_not_growing(tenure, tmp_path):
    path = record(tenure, tmp_path / "run.rec", sys.executable, RESULTS)
    result = report_json(tenure, path)
    assert result["growing"] == []
    assert result["verdict"].startswith("Not growing")
    assert marked(RESULTS, "# cache") in [where(each["frames"][0]) for each in result["levelled"]]
    assert result["peak_owners"][0]["bytes"] == pytest.approx(12 * 4 * 2**20, rel=0.01)
    report(tenure, path, "--fail-on-growth", "0")


def test_small_objects_are_found_at_their_line_and_the_table_adds_up(tenure, tmp_path):
    program = PROGRAMS / "small_objects.py"
    path = record(tenure, tmp_path / "run.rec", sys.executable, program)
    result = report_json(tenure, path)
    finding = result["growing"][0]
    assert (finding["kind"], where(finding["frames"][0])) == ("small", marked(program, "# leak"))
    true_bytes = 500_000 * (sys.getsizeof("100000") + 8)
    assert abs(finding["bytes"] - true_bytes) < 4 * finding["error_bytes"] < true_bytes / 4
    assert re.search(r"1\. \d+ MiB \+/- \d+% in about \d+ small objects", report(tenure, path))
    for split in (result["memory"]["peak"], result["memory"]["end"]):
        parts = {each["part"]: each["bytes"] for each in split["parts"]}
        assert sum(parts.values()) == split["resident_bytes"]
        assert parts["small"] > true_bytes * 0.8


def test_the_peak_is_that_of_resident_memory_and_not_of_untouched_blocks(tenure, tmp_path):
    program = "import time\nbytes(1 << 30)\ntouched = b'x' * (200 << 20)\ntime.sleep(0.3)"
    result = report_json(
        tenure, record(tenure, tmp_path / "run.rec", sys.executable, "-c", program)
    )
    assert result["memory"]["peak_live_bytes"] >= 1 << 30
    assert 200 << 20 <= result["memory"]["peak"]["resident_bytes"] < 300 << 20
    assert where(result["peak_owners"][0]["frames"][0]) == ("<string>", 3)


def test_a_peak_of_cached_pages_names_the_line_that_had_them(tenure, tmp_path):
    program = """import mmap, time
spike = b'x' * (200 << 20)
time.sleep(0.3)
del spike
time.sleep(0.2)
later = mmap.mmap(-1, 8 << 20)
later[::4096] = bytes(2048)
time.sleep(0.3)"""
    result = report_json(
        tenure, record(tenure, tmp_path / "run.rec", sys.executable, "-c", program)
    )
    assert where(result["peak_owners"][0]["frames"][0]) == ("<string>", 2)


def test_a_run_that_is_too_short_has_a_status_of_its_own(tenure, tmp_path):
    path = record(tenure, tmp_path / "run.rec", "true")
    result = run(tenure, "report", path, "--json", "--fail-on-growth", "1G")
    assert (result.returncode, json.loads(result.stdout)["reason"]) == (4, "too_short")
    assert report(tenure, path).startswith("Cannot tell")


def test_a_buffer_that_is_resized_again_and_again_is_growing(tenure, tmp_path):
    program = (
        "log = bytearray()\nfor _ in range(500):\n    log += b'x' * 50_000\n    time.sleep(0.002)"
    )
    program = (
        "import ctypes, time; mark = ctypes.CDLL(None).tenure_mark; " + program + "; mark(b'step')"
    )
    path = record(tenure, tmp_path / "run.rec", sys.executable, "-c", program)
    finding = report_json(tenure, path)["growing"][0]
    assert (where(finding["frames"][0]), finding["count"]) == (("<string>", 3), 1)


def test_source_that_changed_since_the_run_is_not_quoted(tenure, tmp_path):
    program = tmp_path / "main.py"
    program.write_text("kept = [bytearray(1 << 20) for _ in range(30)]\n")
    path = record(tenure, tmp_path / "run.rec", sys.executable, program)
    assert "for _ in range(30)" in report(tenure, path)
    program.write_text("other = 'line'\n")
    assert "other = " not in report(tenure, path)


def test_names_from_the_program_stay_text(tenure, tmp_path):
    program = PROGRAMS / "hostile_names.py"
    program = shutil.copy(program, tmp_path / os.fsdecode(b"\x9b\xff"))
    path = record(tenure, tmp_path / "run.rec", sys.executable, program, HOSTILE)
    text = report(tenure, path, "--html", tmp_path / "page.html")
    as_json = report(tenure, path, "--json")
    page = (tmp_path / "page.html").read_text()
    for output in (text, as_json, page):
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]", output)
    assert "\\x1b[2J" in text and "\u540d\u524d" in text and "\\x9b\\xff" in text
    result = json.loads(as_json)
    assert result["growing"][0]["frames"][0] == {"file": HOSTILE, "line": 12, "function": HOSTILE}
    assert result["processes"][-1]["command"].endswith("\ufffd\ufffd ...")
    assert page.count("</script") == 2 and "<img" not in page and "<!--" not in page


@pytest.fixture
def native_run(tenure, build_dir, tmp_path):
    program = shutil.copy(build_dir / "tests/tools/report/report_leaks", tmp_path)
    return program, record(tenure, tmp_path / "run.rec", program)


def test_native_frames_get_lines_through_inlined_calls(tenure, native_run):
    finding = report_json(tenure, native_run[1])["growing"][0]
    inlined, caller, *_ = finding["frames"]
    assert where(inlined) == marked(PROGRAMS / "leaks.cpp", "// leak")
    assert where(caller) == marked(PROGRAMS / "leaks.cpp", "// caller")
    assert "remember" in inlined["function"] and caller["function"] == "model::step(int)"
    assert finding["count"] == 50


def test_a_replaced_or_missing_binary_gives_no_wrong_names(tenure, native_run):
    program, path = native_run
    for change, cause in (
        (lambda: shutil.copy(tenure, program), "has changed since the recording"),
        (lambda: os.remove(program), "is not on this machine"),
    ):
        change()
        result = report_json(tenure, path)
        frame = result["growing"][0]["frames"][0]
        assert (frame["file"], frame["line"], frame["function"]) == (program, 0, "")
        assert cause in result["notes"][-1]
