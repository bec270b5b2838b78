"""The benchmark's running order, results file and report. Nothing here is timed."""

import json
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from harness import BenchError, children, reports, results, rounds
from harness.allocators import GLIBC, JEMALLOC, TCMALLOC, TENURE_LINKED
from harness.children import Program
from harness.results import Run
from harness.sections import BENCH, Section


def print_only(path, *flags):
    command = [sys.executable, "-B", BENCH / "run.py", "--print-only", "--results", path]
    return subprocess.run([*command, *flags], capture_output=True, text=True, check=False)


def store_workload(path, allocator, seconds, peak_mib, checksum=1.5):
    figures = {"seconds": seconds, "peak_mib": peak_mib, "idle_mib": 50, "checksum": checksum}
    for number in (1, 2):
        results.append(path, Run("workloads", "bert-serve", allocator, number, "", figures))


def stand_in(build, name, script):
    path = build / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_six_rounds_give_each_of_six_every_place_and_every_predecessor():
    orders = [rounds.running_order("abcdef", number) for number in range(1, 7)]
    assert all(sorted(line) == list("abcdef") for line in [*orders, *zip(*orders, strict=True)])
    assert len({pair for order in orders for pair in pairwise(order)}) == 30


def test_each_figure_is_judged_against_its_own_best_peer(tmp_path):
    path = tmp_path / "runs.jsonl"
    store_workload(path, "tenure", 2, 110)
    store_workload(path, "tcmalloc", 4, 200)
    store_workload(path, "jemalloc", 8, 100)
    report = print_only(path)
    assert report.returncode == 0
    assert "bert-serve | tcmalloc | 0.500 (0.500 to 0.500) | at most 1.02 | met" in report.stdout
    assert "jemalloc | 1.100 (1.100 to 1.100) | at most 1.00 | **missed**" in report.stdout


def test_the_best_peer_is_chosen_within_rounds(tmp_path):
    path = tmp_path / "runs.jsonl"
    times = {"tenure": (1, 3, 3), "tcmalloc": (1, 3, 3), "glibc": (2,)}
    for allocator, series in times.items():
        for number, seconds in enumerate(series, start=1):
            results.append(path, Run("models", "job", allocator, number, "", {"seconds": seconds}))
    assert "Loop time, job | tcmalloc | 1.000" in print_only(path).stdout


def test_laps_give_one_load_an_interval_and_the_report_says_so(tmp_path):
    path = tmp_path / "runs.jsonl"
    for allocator, steps in {"tenure": [1, 2, 3, 6], "glibc": [4, 8, 4, 8]}.items():
        run = Run("models", "job", allocator, 1, "", {"seconds": sum(steps)}, steps=steps)
        results.append(path, run)
    assert "0.500 | at most 1.02 | cannot tell in one round" in print_only(path).stdout
    report = print_only(path, "--laps", "2").stdout
    assert "0.500 (0.500 to 0.500) | at most 1.02 | met" in report
    assert "2 laps, which share one process" in report


def test_the_plot_puts_each_peer_on_its_side_of_tenure(tmp_path):
    path = tmp_path / "runs.jsonl"
    store_workload(path, "tenure", 2, 110)
    store_workload(path, "tcmalloc", 4, 100)
    store_workload(path, "glibc", 2, 110)
    assert print_only(path).returncode == 0
    picture = ElementTree.parse(tmp_path / "runs.jsonl.svg")
    level, peer = (
        [float(mark.get("x")) for mark in picture.iterfind(f"{{*}}use[@href='#{name}']")][1:]
        for name in ("glibc", "tcmalloc")
    )
    assert [(a > b) - (a < b) for a, b in zip(peer, level, strict=True)] == [1, -1, 0]


def test_a_slow_peer_can_be_left_out_of_later_rounds(tmp_path):
    path = tmp_path / "runs.jsonl"
    for allocator, seconds in {"tcmalloc": 1.0, "glibc": 1.05, "jemalloc": 1.06}.items():
        results.append(path, Run("models", "job", allocator, 1, "", {"seconds": seconds}))
    cases = {"job": Program(["echo", '{"seconds": 1}'])}
    section = Section("models", "", lambda _: cases, (GLIBC, JEMALLOC), reports.workloads)
    selection = rounds.Selection(fastest_peers=2)
    rounds.measure(section, section.allocators, selection, tmp_path, 2, path)
    assert [run.allocator for run in results.load(path) if run.round == 2] == ["glibc"]


def test_programs_that_take_turns_run_in_lock_step(tmp_path):
    log = tmp_path / "steps"
    script = f"""
import os, measuring
for step in range(3):
    measuring.wait_for_turn()
    with open({str(log)!r}, "a") as file:
        print(step, os.getpid(), file=file)
measuring.wait_for_turn(measuring.RESTING)
measuring.finish({{"pid": os.getpid()}})
"""
    command = [sys.executable, "-c", script]
    program = Program(command, {"PYTHONPATH": str(BENCH)}, takes_turns=True, settle_seconds=0)
    outputs = children.run_each(tmp_path, program, [GLIBC, TENURE_LINKED], huge_pages=True)
    a, b = (json.loads(output)["pid"] for output in outputs)
    assert log.read_text().splitlines() == [
        f"0 {a}",
        f"0 {b}",
        f"1 {b}",
        f"1 {a}",
        f"2 {a}",
        f"2 {b}",
    ]


def test_differing_checksums_fail_the_benchmark(tmp_path):
    path = tmp_path / "runs.jsonl"
    store_workload(path, "tenure", 2, 100, checksum=2.5)
    store_workload(path, "glibc", 2, 100)
    report = print_only(path)
    assert report.returncode == 1
    assert "2.5 under tenure; 1.5 under glibc" in report.stdout


def test_a_torn_results_file_is_refused_with_its_line(tmp_path):
    path = tmp_path / "runs.jsonl"
    store_workload(path, "glibc", 2, 100)
    path.write_text(path.read_text() + '{"section": "work')
    assert "runs.jsonl:3: not a run" in print_only(path).stderr


def test_resuming_repeats_only_the_runs_of_another_build(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.touch()
    cases = {"case": Program(["echo", '{"pair_ns": 1}'])}
    section = Section("calls", "", lambda _: cases, (TENURE_LINKED, GLIBC), reports.calls)

    def lines_after(count):
        rounds.measure(section, section.allocators, rounds.Selection(), tmp_path, count, path)
        return len(path.read_text().splitlines())

    stand_in(tmp_path, "bin/tenure", "# first build")
    assert [lines_after(1), lines_after(1), lines_after(2)] == [2, 2, 4]
    stand_in(tmp_path, "bin/tenure", "# second build")
    assert lines_after(2) == 6
    assert len(results.load(path)) == 4


def test_a_new_build_takes_turns_with_its_peers_again(tmp_path):
    path = tmp_path / "runs.jsonl"
    path.touch()
    script = ["sh", "-c", "echo '{}'; cat >/dev/null"]
    cases = {"case": Program(script, takes_turns=True, settle_seconds=0)}
    section = Section("small", "", lambda _: cases, (TENURE_LINKED, GLIBC), reports.small)
    for build in ("# first", "# second"):
        stand_in(tmp_path, "bin/tenure", build)
        rounds.measure(section, section.allocators, rounds.Selection(), tmp_path, 1, path)
    assert len(path.read_text().splitlines()) == 4


def test_a_peer_that_does_not_serve_malloc_is_refused(tmp_path):
    answer = '{"malloc": "libc.so.6", "huge_pages_disabled": false}'
    stand_in(tmp_path, "bench/bench_probe", f"echo '{answer}'")
    children.verify(tmp_path, GLIBC, huge_pages=True)
    with pytest.raises(BenchError, match="install the Debian package libtcmalloc-minimal4"):
        children.verify(tmp_path, TCMALLOC, huge_pages=True)


def test_children_get_huge_pages_off_and_none_of_the_callers_tuning(tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_CONF", "narenas:1")
    program = Program(["sh", "-c", "env; cat /proc/self/status"])
    seen = children.run_child(tmp_path, program, GLIBC, huge_pages=False).stdout
    assert "THP_enabled:\t0" in seen
    assert "MALLOC_CONF" not in seen


def test_the_other_sections_hold_tenure_to_their_targets(tmp_path):
    path = tmp_path / "runs.jsonl"
    cases = [
        ("traces", "snug", "tenure", {"peak_live_bytes": 100 << 20, "peak_held_bytes": 110 << 20}),
        ("traces", "loose", "tenure", {"peak_live_bytes": 100 << 20, "peak_held_bytes": 112 << 20}),
        ("bursty", "gaps", "tenure", {"median_ms": 10, "p99_ms": 60, "idle_mib": 1}),
        ("bursty", "gaps", "tcmalloc", {"median_ms": 10, "p99_ms": 50, "idle_mib": 1}),
        ("calls", "alone", "tenure", {"pair_ns": 90}),
        ("calls", "alone", "tcmalloc", {"pair_ns": 100}),
        ("small", "trees", "tenure", {"seconds": 1.08, "peak_mib": 8}),
        ("small", "trees", "glibc", {"seconds": 1.00, "peak_mib": 9}),
        ("small", "trees", "mimalloc", {"seconds": 2.00, "peak_mib": 7}),
        ("scaling", reports.FEW_BLOCKS, "tenure", {"pair_ns": 100}),
        ("scaling", reports.MANY_BLOCKS, "tenure", {"pair_ns": 160}),
    ]
    for section, case, allocator, figures in cases:
        for number in (1, 2):
            results.append(path, Run(section, case, allocator, number, "", figures))
    rows = [line.strip("| ").split(" | ") for line in print_only(path).stdout.splitlines()]
    verdicts = {row[0]: row[-1] == "met" for row in rows if row[-1] in ("met", "**missed**")}
    assert verdicts == {
        "snug": True,
        "loose": False,
        "Median latency, gaps": True,
        "99th-percentile latency, gaps": False,
        "Time per call, alone": True,
        "Time, trees": True,
        "Peak memory, trees": False,
        "Time per call, 10000 live": False,
    }
