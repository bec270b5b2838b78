"""TENURE_CHECK=1 on a program that links libtenure."""

from signal import SIGSEGV

import pytest
from findings import assert_starts_at, headlines
from launching import run

SOURCE = "library_mistakes.c"


@pytest.fixture
def program(build_dir):
    return build_dir / "tests/memory/check" / "check_library_mistakes"


@pytest.fixture(params=["variable", "launcher"])
def check(request, tenure, program):
    if request.param == "launcher":
        return lambda case: run([tenure, "run", "--check", "--quiet", program, case])
    return lambda case: run([program, case], {"TENURE_CHECK": "1"})


def test_a_read_through_a_freed_tensor_names_the_allocation_and_the_release(check):
    result = check("read_through_a_freed_tensor")
    assert result.status == -SIGSEGV
    [found] = headlines(result)
    assert found.endswith("at offset 12 of a released block of 1024 bytes")
    assert_starts_at(result, "accessed at", SOURCE, "read")
    assert_starts_at(result, "released at", SOURCE, "release")
    assert_starts_at(result, "allocated at", SOURCE, "allocate")


def test_a_deleter_that_is_never_called_names_the_export(check):
    result = check("never_call_the_deleter").check()
    assert headlines(result) == ["left open: 5 DLPack exports, 5.0 KiB"]
    assert_starts_at(result, "made at", SOURCE, "export")


def test_an_open_scope_is_listed_with_its_tensor(check):
    result = check("leave_a_scope_open").check()
    assert headlines(result) == ["left open: 1 tensor, 1.0 KiB", "left open: 1 scope"]
    assert_starts_at(result, "made at", SOURCE, "allocate")
    assert_starts_at(result, "made at", SOURCE, "scope", 1)


def test_a_second_release_is_reported_and_the_program_goes_on(check):
    result = check("release_twice").check()
    assert headlines(result) == ["double free: the tensor was already released"]
    assert_starts_at(result, "called at", SOURCE, "second")
    assert_starts_at(result, "released at", SOURCE, "first")


def test_a_right_program_prints_nothing(check):
    assert check("make_no_mistake").check().errors == ""


@pytest.mark.parametrize("case", ["handle_from_before", "handle_from_after"])
def test_the_programs_own_handler_still_runs(check, case):
    result = check(case)
    assert result.status == 42
    assert_starts_at(result, "released at", SOURCE, "release")


@pytest.mark.parametrize("value", ["", "0"])
def test_the_library_is_silent_unless_asked(program, value):
    assert run([program, "never_call_the_deleter"], {"TENURE_CHECK": value}).check().errors == ""


def test_a_bad_switch_is_named(program):
    result = run([program, "never_call_the_deleter"], {"TENURE_CHECK": "yes"}).check()
    assert headlines(result) == ["ignoring TENURE_CHECK='yes': not 0 or 1"]
