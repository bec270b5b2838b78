"""tenure.mark, from the program to the report."""

import json

import pytest
import tenure
from launching import run

KIB = 1024
PRELUDE = """
        import os, time, tenure
        kept = []

        def work(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass

        def serve(count, leak_bytes, name="request", seconds=0.005):
            for _ in range(count):
                kept.append(bytearray(leak_bytes))
                bytearray(100_000)
                work(seconds)
                tenure.mark(name)
"""


@pytest.fixture
def report(python, build_dir, tmp_path):
    """Records a program, and gives its report as JSON, as text and as a page."""

    def make(program, flags=""):
        python(PRELUDE + program, flags=f"--record run.tenure {flags}").check()
        command = [build_dir / "bin/tenure", "report", "run.tenure"]
        text = run([*command, "--html", "run.html"], cwd=tmp_path).check().output
        facts = json.loads(run([*command, "--json"], cwd=tmp_path).check().output)
        return facts, text, (tmp_path / "run.html").read_text()

    return make


@pytest.mark.parametrize(
    ("name", "error"),
    [
        (1, TypeError),
        (b"step", TypeError),
        ("", ValueError),
        ("a\0", ValueError),
        ("é" * 21, ValueError),
        ("\udcff", ValueError),
    ],
)
def test_a_bad_name_is_refused_though_nothing_records(name, error):
    assert tenure.mark("é" * 20) is None
    with pytest.raises(error):
        tenure.mark(name)


def test_growth_is_per_request_however_many_workers_share_the_requests(report):
    facts, text, page = report("""
        for count in (60, 120):
            if os.fork() == 0:
                tenure.mark("start")
                serve(count, 256 * 1024 - 1, seconds=0.6 / count)
                os._exit(0)
        os.wait(), os.wait()
    """)
    (finding,) = facts["growing"]
    assert (finding["mark"], finding["process_count"]) == ("request", 2)
    assert finding["bytes_per_mark"] == pytest.approx(256 * KIB, rel=0.04)
    assert finding["count_per_mark"] == pytest.approx(1, rel=0.04)
    assert "KiB per request" in facts["verdict"] and "KiB per request" in page
    assert text.count("KiB per request") == 2 and "per minute" not in text
    counts = [{m["name"]: m["count"] for m in each["marks"]} for each in facts["processes"]]
    assert {"start": 1, "request": 60} in counts and {"start": 1, "request": 120} in counts


def test_a_cache_that_fills_before_the_warm_mark_is_no_growth(report):
    facts, _, _ = report("""
        serve(200, 128 * 1024, seconds=0.008)
        tenure.mark("warm")
        for _ in range(100):
            del kept[0]
            serve(1, 128 * 1024, seconds=0.007)
    """)
    assert facts["outcome"] == "not_growing", facts["verdict"]
    assert facts["levelled"][0]["bytes"] == pytest.approx(200 * 128 * KIB, rel=0.02)
    assert facts["processes"][0]["warm_seconds"] > 0


def test_only_the_first_warm_mark_counts_and_growth_is_counted_from_it(report):
    facts, _, _ = report("""
        serve(20, 1 << 20)
        for _ in range(100):
            tenure.mark("warm")
            serve(1, 64 * 1024, seconds=0.007)
    """)
    assert facts["growing"][0]["bytes"] == pytest.approx(100 * 64 * KIB, rel=0.03)
    assert facts["growing"][0]["bytes_per_mark"] == pytest.approx(64 * KIB, rel=0.04)


def test_a_warm_mark_at_the_very_end_hides_nothing(report):
    facts, text, _ = report("""
        serve(120, 128 * 1024)
        tenure.mark("warm")
    """)
    assert facts["outcome"] == "growing"
    assert "judged from its start" in text


def test_names_stay_text_and_their_number_is_bounded(report):
    name = "</script><b>\x1b[2J\n%s\"'"
    facts, text, page = report(f"""
        tenure.mark({name!r})
        for number in range(100_000):
            tenure.mark(f"request {{number}}")
        serve(100, 128 * 1024, {name!r})
    """)
    assert facts["growing"][0]["mark"] == name
    assert len(facts["processes"][0]["marks"]) == 16
    assert "more than 16 names" in text
    assert "per </script><b>\\x1b[2J" in text and "\x1b" not in text
    assert "</script><b>" not in page


def test_the_pace_survives_a_flood_of_marks_and_thinning(report):
    facts, text, _ = report(
        """
        for _ in range(200):
            serve(1, 200_000, "step", 0.002)
            for _ in range(2000):
                tenure.mark("token")
            for _ in range(150):
                bytearray(70_000)
        """,
        "--record-max 512K",
    )
    assert facts["complete"] and "thinned" in text
    assert facts["growing"][0]["mark"] == "token"
    assert facts["growing"][0]["bytes_per_mark"] == pytest.approx(100, rel=0.1)
