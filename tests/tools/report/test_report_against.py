"""`tenure report --against`, on a program whose old source has gone from a folder that has too."""

import json
import shutil
import sys

import pytest
from checkout import ROOT
from reporting import HOSTILE, record, report, run

MIB = 1 << 20
OLD = """
def load():
    first = bytes(8 << 20)
    second = bytes(20 << 20)
    table = bytes(6 << 20)
    return first, second, table
def swapped():
    one = bytes(3 << 20)
    other = bytes(11 << 20)
    return one, other
def before_renaming():
    return bytes(9 << 20)
def dropped():
    return bytes(2 << 20)
def words():
    return [str(n) * 40 for n in range(20_000)]
def handle():
    return len(bytes(5 << 20))
import a.util, b.util
kept = load(), swapped(), before_renaming(), dropped(), words()
handle()
"""
# Each line that changed says by how many MiB.
NEW = """
def after_renaming():
    return bytes(9 << 20)


def load():
    added = bytes(30 << 20)  # 30
    first = bytes(8 << 20)

    second = bytes(32 << 20)  # 12
    table = bytes(5 << 20)  # -1
    return added, first, second, table
def swapped():
    other = bytes(11 << 20)
    one = bytes(3 << 20)
    return one, other
def words():
    "Small objects, which are sampled."
    return [str(n) * 40 for n in range(20_000)]
def handle():
    return len(bytes(12 << 20))  # 7
import a.util, b.util
kept = load(), swapped(), after_renaming(), words()
handle()
"""


def record_version(tenure, folder, source, util_mib):
    for name, mib in zip("ab", util_mib, strict=True):
        (folder / name).mkdir(parents=True)
        (folder / name / "util.py").write_text(f"kept = bytes({mib} << 20)\n")
    (folder / "app.py").write_text(source)
    path = record(tenure, folder.with_suffix(".tenure"), sys.executable, "-S", folder / "app.py")
    shutil.rmtree(folder)
    return path


@pytest.fixture(scope="module")
def runs(tenure, tmp_path_factory):
    folder = tmp_path_factory.mktemp("against")
    return {
        "old": record_version(tenure, folder / "old", OLD, (4, 14)),
        "again": record_version(tenure, folder / "again", OLD, (4, 14)),
        "new": record_version(tenure, folder / "new", NEW, (14, 4)),
    }


def compare(tenure, new, old):
    return json.loads(report(tenure, new, "--against", old, "--json"))


def test_only_the_lines_that_changed_are_listed(tenure, runs):
    result = compare(tenure, runs["new"], runs["old"])

    def row(change):
        path = (change["new"] or change["old"])["file"]
        lines = [change[side] and change[side]["line"] for side in ("old", "new")]
        return "/".join(path.split("/")[-2:]), *lines, round(change["change_bytes"] / MIB)

    assert [row(each) for each in result["more"]] == [
        ("new/app.py", None, 7, 30),
        ("new/app.py", 4, 10, 12),
        ("a/util.py", 1, 1, 10),
        ("new/app.py", 18, 21, 7),
    ]
    assert [row(each) for each in result["less"]] == [
        ("b/util.py", 1, 1, -10),
        ("old/app.py", 14, None, -2),
        ("new/app.py", 5, 11, -1),
    ]
    total = result["host"]
    assert total["change_bytes"] == total["new_bytes"] - total["old_bytes"]
    assert total["change_bytes"] == pytest.approx(46 * MIB, abs=5 * total["error_bytes"] + MIB)
    manual = (ROOT / "docs/programs/against.md").read_text()
    assert [key for key in [*result, *result["more"][0]] if f"`{key}`" not in manual] == []


def test_the_text_leads_with_the_total_and_gives_the_old_line(tenure, runs):
    lines = report(tenure, runs["new"], "--against", runs["old"]).splitlines()
    assert lines[0].startswith("More host memory")
    assert lines[4].split()[0] == "+12"
    assert lines[4].endswith("app.py:10 in load (was line 4)")


def test_two_runs_of_one_program_differ_in_their_samples_and_in_no_line(tenure, runs):
    result = compare(tenure, runs["again"], runs["old"])
    assert result["host"]["error_bytes"] > 0
    assert (result["more"], result["less"]) == ([], [])


@pytest.mark.parametrize(
    ("new", "old", "bound", "status"),
    [("new", "old", "30M", 3), ("new", "old", "60M", 0), ("old", "new", "0", 0)],
)
def test_the_gate_fails_past_its_bound(tenure, runs, new, old, bound, status):
    result = run(tenure, "report", runs[new], "--against", runs[old], "--fail-on-increase", bound)
    assert result.returncode == status
    assert "Lines that hold more" in result.stdout
    assert ("exceeds --fail-on-increase" in result.stderr) == (status != 0)


def test_the_gate_is_in_doubt_within_the_error_or_without_a_whole_run(tenure, runs, tmp_path):
    total = compare(tenure, runs["new"], runs["old"])["host"]
    gate = ("--against", runs["old"], "--fail-on-increase")
    bound = total["change_bytes"] - total["error_bytes"]
    assert run(tenure, "report", runs["new"], *gate, bound).returncode == 4
    (tmp_path / "cut").write_bytes(runs["new"].read_bytes()[:-3])
    assert run(tenure, "report", tmp_path / "cut", *gate, "1G").returncode == 4


def test_a_name_stays_text(tenure, runs, tmp_path):
    code = f"exec(compile('kept = bytes(9 << 20)', {HOSTILE!r}, 'exec'))"
    path = record(tenure, tmp_path / "run", sys.executable, "-S", "-c", code)
    text = report(tenure, path, "--against", runs["old"])
    assert "\\x1b[2J" in text
    assert not set(text) & set("\x1b\x07\x9b\u202e")
    assert compare(tenure, path, runs["old"])["more"][0]["new"]["file"] == HOSTILE


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--against", "/no/such/file"], 1, "/no/such/file"),
        (["--against", __file__], 1, "test_report_against.py"),
        (["--fail-on-increase", "1M"], 2, "needs --against"),
        (["--against", "x", "--fail-on-increase", "much"], 2, "not a size"),
        (["--against", "x", "--fail-on-growth", "1M"], 2, "goes only with"),
    ],
)
def test_bad_input_is_named(tenure, runs, flags, status, message):
    result = run(tenure, "report", runs["new"], *flags)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
