"""tenure run --check on a C program."""

import re
import shutil
from signal import SIGABRT, SIGSEGV

import pytest
from findings import assert_starts_at, frames, headlines
from launching import run, wait_until

SOURCE = "heap_mistakes.c"
USE_AFTER_FREE = "use after free: (read|access) at offset 8 of a released block of 100000 bytes"


@pytest.fixture
def program(build_dir):
    return build_dir / "tests/memory/check" / "check_heap_mistakes"


@pytest.fixture
def check(tenure, program):
    return lambda case, **env: run([tenure, "run", "--check", "--quiet", program, case], env)


@pytest.mark.parametrize(
    ("case", "signal", "heading", "headline"),
    [
        ("write_past_the_end", SIGSEGV, "accessed", "overrun: (write|access) at offset 100000 "),
        ("read_past_the_end", SIGSEGV, "accessed", "overrun: (read|access) at offset 100000 "),
        ("read_before_the_start", SIGSEGV, "accessed", r"underrun: \w+ at offset -1 "),
        ("read_after_free", SIGSEGV, "accessed", USE_AFTER_FREE),
        ("read_after_realloc", SIGSEGV, "accessed", "use after free: .* 200000 bytes"),
        ("free_twice", SIGABRT, "called", "double free: free of a released block of 100000 "),
        ("free_the_middle", SIGABRT, "called", "bad free: free at offset 24 "),
        ("write_one_byte_over", SIGABRT, "released", "overrun: an earlier write at offset 100001"),
    ],
)
def test_a_mistake_ends_the_program_and_names_its_lines(check, case, signal, heading, headline):
    result = check(case)
    assert result.status == -signal, result.errors
    [found] = headlines(result)
    assert re.match(headline, found)
    assert_starts_at(result, f"{heading} at", SOURCE, case)
    assert_starts_at(result, "allocated at", SOURCE, "allocate")
    assert frames(result, "allocated at")[0].startswith("make_block (")
    if case in ("read_after_free", "free_twice"):
        assert_starts_at(result, "released at", SOURCE, "release")


def test_a_block_that_is_never_freed_is_compared_at_exit(check):
    result = check("write_one_byte_over_and_keep")
    assert result.status == -SIGABRT
    assert_starts_at(result, "allocated at", SOURCE, "allocate")


@pytest.mark.parametrize(
    ("case", "status"),
    [("handle_with_signal", 42), ("handle_on_a_small_stack", 42), ("handle_once", -SIGSEGV)],
)
def test_the_programs_own_handler_runs_after_the_finding(check, case, status):
    result = check(case)
    assert result.status == status, result.errors
    [found] = headlines(result)
    assert re.match(USE_AFTER_FREE, found)
    assert_starts_at(result, "accessed at", SOURCE, "read_after_free")


@pytest.mark.parametrize("case", ["crash_elsewhere", "send_the_signal"])
def test_other_faults_are_left_alone(check, case):
    result = check(case)
    assert (result.status, result.errors) == (-SIGSEGV, "")


@pytest.mark.parametrize(
    "case",
    ["catch_own_faults", "use_the_whole_family", "fork_beside_threads", "outlast_the_quarantine"],
)
def test_right_uses_raise_no_alarm(check, case):
    assert check(case).check().errors == ""


def test_guards_leave_the_program_half_of_its_mappings(check):
    for line in headlines(check("keep_many_blocks").check()):
        assert "vm.max_map_count" in line


def test_it_works_with_few_addresses(tenure, program):
    command = [tenure, "run", "--check", "--quiet", program, "outlast_the_quarantine"]
    assert run(["sh", "-c", 'ulimit -v 600000; exec "$@"', "sh", *command]).check().errors == ""


def test_the_limit_still_holds(tenure, program):
    result = run([tenure, "run", "--check", "--limit", "1M", program, "keep_many_blocks"])
    assert result.status == 1
    assert "limit 1.0 MiB" in result.errors


def test_slack_lets_a_read_pass_but_no_write(check):
    assert check("read_past_the_end", TENURE_CHECK_SLACK="64").check().errors == ""
    assert check("write_past_the_end", TENURE_CHECK_SLACK="64").status == -SIGABRT


def test_bad_slack_is_named(check):
    result = check("use_the_whole_family", TENURE_CHECK_SLACK="1M").check()
    assert "ignoring TENURE_CHECK_SLACK='1M'" in result.errors


def test_without_addr2line_frames_give_file_and_offset(check, tmp_path):
    result = check("read_after_free", PATH=tmp_path)
    assert re.fullmatch(r"\? \(check_heap_mistakes\+0x\w+\)", frames(result, "released at")[0])


def test_names_stay_text(tenure, program, tmp_path):
    copy = shutil.copy(program, tmp_path / "a\x1b[2J\n%s$(b)")
    result = run([tenure, "run", "--check", copy, "free_twice"], {"PATH": tmp_path})
    assert r"a\x1b[2J\x0a%s$(b)+0x" in frames(result, "called at")[0]


def test_every_form_of_new_works(tenure, build_dir):
    program = build_dir / "tests/agent" / "launcher_operators"
    run([tenure, "run", "--check", "--limit", "12M", program]).check()


def test_a_recording_of_the_crash_opens(tenure, program, tmp_path):
    recording = tmp_path / "crash.tenure"
    result = run([tenure, "run", "--check", "--record", recording, program, "read_after_free"])
    assert result.status == -SIGSEGV
    assert_starts_at(result, "released at", SOURCE, "release")
    wait_until(lambda: "killed by" in run([tenure, "report", recording]).output, "it is written")
    assert ",alloc,100,100000\n" in run([tenure, "report", "--csv", recording]).output
