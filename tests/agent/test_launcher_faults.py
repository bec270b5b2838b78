"""The system fails beneath the pool. The workout checks that no data or memory is lost."""

import itertools
import json

import pytest
from launching import run

CALLS = [
    "mmap",
    "munmap",
    "mprotect",
    "madvise",
    "mremap",
    "openat",
    "pread64",
    "process_vm_readv",
    "pthread_create",
]
# Without these the pool can still serve every request.
OPTIONAL_CALLS = {"mremap", "openat", "pread64", "process_vm_readv", "pthread_create"}


def work_out(build, **faults):
    env = {"LD_PRELOAD": f"{build.preload}:{build.module('faults')}", **faults}
    result = run([build.program("workout")], env)
    assert result.status == 0, f"{faults} gave exit status {result.status}\n{result.errors}"
    return json.loads(result.output)


@pytest.fixture
def needs_moves(build):
    if work_out(build)["moves"] == 0:
        pytest.skip("this kernel cannot move pages")


@pytest.mark.parametrize("persists", ["0", "1"], ids=["once", "persistently"])
@pytest.mark.parametrize("call", CALLS)
def test_each_failing_call_loses_nothing(build, call, persists):
    for first in itertools.count(1):
        counts = work_out(build, FAULT_CALL=call, FAULT_FIRST=str(first), FAULT_PERSISTS=persists)
        if counts["injected"] == 0:
            break
        assert counts["refusals"] == 0 or call not in OPTIONAL_CALLS, f"call number {first}"
    assert first > 1, f"the workout never calls {call}"


@pytest.mark.usefixtures("needs_moves")
def test_pages_still_move_where_a_call_may_span_only_one_mapping(build):
    counts = work_out(build, FAULT_MREMAP="single")
    assert counts["moves"] > 1
    assert counts["refusals"] == 0


def test_every_request_is_served_where_the_kernel_cannot_move_pages(build):
    counts = work_out(build, FAULT_MREMAP="refuses")
    assert counts["injected"] > 0
    assert counts["refusals"] == 0


@pytest.mark.usefixtures("needs_moves")
def test_a_move_that_unmaps_its_destination_and_fails_leaves_no_hole(build):
    counts = work_out(build, FAULT_MREMAP="unmaps")
    assert counts["injected"] > 0
    assert counts["refusals"] == 0


@pytest.mark.usefixtures("needs_moves")
def test_a_hole_that_another_thread_has_mapped_is_never_touched(build):
    assert work_out(build, FAULT_MREMAP="squats")["injected"] > 0
