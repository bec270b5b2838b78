"""`tenure report` on written recordings: its outputs, exit statuses and messages."""

import csv
import io
import json
import os
import random
import shutil

import pytest
from checkout import ROOT
from reporting import report, report_json, run, where

LEAKED_BYTES = 1000 * 4 * 2**20


@pytest.fixture(scope="module")
def write_long(build_dir):
    def write(path, *arguments):
        run(build_dir / "bench/write_long", path, *arguments, check=True)
        return path

    return write


@pytest.fixture(scope="module")
def recording(write_long, tmp_path_factory):
    return write_long(tmp_path_factory.mktemp("report") / "server.rec", 100_000, 50)


def test_text_starts_with_the_verdict_and_the_line(tenure, recording):
    lines = report(tenure, recording).splitlines()
    assert lines[0].startswith("Growing: 3.9 GiB so far, 9.4 GiB per minute, at 1 call site")
    assert lines[3].split() == ["at", "/app/main.py:7", "in", "step"]
    names = [line[2:15].strip() for line in lines]
    assert {"blocks", "cached", "stranded", "unexplained", "resident"} <= set(names)


def test_json_has_the_documented_keys(tenure, recording):
    result = report_json(tenure, recording)
    (finding,) = result["growing"]
    assert finding["bytes"] == LEAKED_BYTES
    assert finding["frames"] == [{"file": "/app/main.py", "line": 7, "function": "step"}]
    assert finding["bytes_per_minute"] == pytest.approx(LEAKED_BYTES / 25 * 60, rel=0.01)
    owner = result["peak_owners"][1]
    assert where(owner["frames"][0])[0] == "/app/main.py"
    assert where(owner["inner_frames"][0])[0] == "/env/site-packages/torch/ops.py"

    def keys_of(value):
        if isinstance(value, dict):
            return set(value) | keys_of(list(value.values()))
        return set().union(*map(keys_of, value)) if isinstance(value, list) else set()

    with open(ROOT / "docs/programs/report.md") as page:
        manual = page.read()
    assert [key for key in keys_of(result) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(("bound", "status"), [("0", 3), (LEAKED_BYTES - 1, 3), ("5G", 0)])
def test_fail_on_growth_sets_the_status_and_still_reports(tenure, recording, bound, status):
    result = run(tenure, "report", recording, "--json", "--fail-on-growth", bound)
    assert result.returncode == status
    assert json.loads(result.stdout)["growing"]
    assert ("--fail-on-growth" in result.stderr) == (status != 0)


def test_a_recording_that_lacks_its_end_passes_no_bound(tenure, recording, tmp_path):
    path = tmp_path / "cut.rec"
    path.write_bytes(recording.read_bytes()[:-200_001])
    assert run(tenure, "report", path, "--fail-on-growth", "100G").returncode == 4


def test_a_recording_replays_as_its_exported_trace_does(tenure, write_long, tmp_path):
    path = write_long(tmp_path / "short.rec", 4000, 50)
    table = report(tenure, path, "--csv")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert sum(row["event"] == "alloc" for row in rows) == 3000
    direct = run(tenure, "replay", path, "--json", check=True)
    exported = run(tenure, "replay", "-", "--json", input=table, check=True)
    assert (direct.stderr, exported.stderr) == ("", "")
    peak_bytes = report_json(tenure, path)["memory"]["peak_live_bytes"]
    for result in (direct, exported):
        figures = json.loads(result.stdout)
        assert (figures["peak_live_bytes"], figures["allocation_count"]) == (peak_bytes, 3000)


def test_a_long_recording_shows_progress_beside_clean_output(tenure, write_long, tmp_path):
    result = run(tenure, "report", write_long(tmp_path / "long.rec", 700_000, 50), "--json")
    assert result.stderr.splitlines()[0] == "tenure report: reading, 20%"
    assert result.stderr.splitlines()[-1] == "tenure report: reading, 100%"
    assert len(json.loads(result.stdout)["growing"]) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda whole: b"", "empty"),
        (lambda whole: b"time_us,event,id,bytes\n" * 9, "not a Tenure recording"),
        (lambda whole: whole[:20], "truncated"),
        (lambda whole: whole[:8] + b"\x63" + whole[9:], "version 99"),
        (lambda whole: whole[:5000] + b"\xff" * 100 + whole[5100:], "damaged"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tenure, recording, tmp_path, change, cause):
    path = tmp_path / "bad.rec"
    path.write_bytes(change(recording.read_bytes()))
    result = run(tenure, "report", path, "--html", tmp_path / "page.html")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"tenure report: {path}: ")
    assert cause in result.stderr.removeprefix(f"tenure report: {path}: ")
    assert not (tmp_path / "page.html").exists()


def test_a_truncated_file_is_read_as_far_as_it_goes(tenure, recording, tmp_path):
    path = tmp_path / "cut.rec"
    path.write_bytes(recording.read_bytes()[:-200_001])
    result = run(tenure, "report", path, "--json", check=True)
    figures = json.loads(result.stdout)
    assert not figures["complete"]
    assert LEAKED_BYTES / 2 < figures["growing"][0]["bytes"] < LEAKED_BYTES
    assert "truncated" in result.stderr
    assert "truncated" in run(tenure, "replay", path, check=True).stderr


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--fail-on-growth", "much"], 2, "not a size"),
        (["--json", "--csv"], 2, "choose one"),
        (["--csv", "out.csv"], 2, "redirect"),
        (["--html", "/no/such/folder/page.html"], 1, "No such file"),
        (["--html", "/dev/full"], 1, "No space left"),
    ],
)
def test_bad_usage_and_failed_writes_say_why(tenure, recording, flags, status, cause):
    result = run(tenure, "report", recording, *flags)
    assert result.returncode == status
    assert cause in result.stderr


def test_a_page_that_cannot_be_written_leaves_the_earlier_one(tenure, recording, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("earlier")
    script = 'trap "" XFSZ; ulimit -f 8; exec "$@"'
    result = run("sh", "-c", script, "sh", tenure, "report", recording, "--html", page)
    assert (result.returncode, "File too large" in result.stderr) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_page_never_overwrites_a_recording(tenure, recording, tmp_path):
    other = shutil.copy(recording, tmp_path)
    result = run(tenure, "report", recording, "--html", other)
    assert (result.returncode, os.path.getsize(other)) == (2, recording.stat().st_size)


def test_changed_bytes_give_a_report_or_a_message(tenure, write_long, tmp_path):
    whole = write_long(tmp_path / "short.rec", 2000, 3).read_bytes()
    path = tmp_path / "changed.rec"
    draw = random.Random(1)
    statuses = set()
    for _ in range(40):
        changed = bytearray(whole)
        changed[draw.randrange(draw.choice([400, len(whole)]))] = draw.randrange(256)
        path.write_bytes(changed)
        result = run(tenure, "report", path, "--json", "--html", os.devnull)
        statuses.add(result.returncode)
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr
        if result.returncode == 0:
            assert "growing" in json.loads(result.stdout)
    assert statuses == {0, 1}


def test_a_recording_of_version_2_opens_whole(tenure):
    result = report_json(tenure, ROOT / "tests/formats/recording/samples/version-2.tenure")
    assert result["complete"] and result["memory"]["peak"]["resident_bytes"] == 22664192
    assert [
        (each["kind"], each["bytes"], each["frames"][0]["line"], each["kept_by"][0]["text"])
        for each in result["growing"]
    ] == [
        ("pool", 12000060, 5, "__main__.blocks (list of 60) -> bytearray, 195 KiB"),
        ("small", 1245184, 6, "__main__.texts (list of 1,200) -> str"),
    ]


def test_what_a_line_holds_is_not_listed_again_as_unexplained(tenure):
    sample = ROOT / "tests/formats/recording/samples/version-1-secrets.tenure"
    result = report_json(tenure, sample)
    assert [(each["kind"], each["count"]) for each in result["doubtful"]] == [("pool", 20)]
