"""Tenure beside other allocators and the C++ runtime."""

import ctypes.util
import re
from pathlib import Path

import pytest
from launching import run

ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]


@pytest.fixture(params=["glibc", *ALLOCATORS])
def next_allocator(request):
    """The environment that puts an allocator after Tenure."""
    if request.param == "glibc":
        return {}
    library = ctypes.util.find_library(request.param)
    if library is None:
        pytest.skip(f"{request.param} is not installed")
    return {"LD_PRELOAD": library}


@pytest.mark.parametrize("existing", ["libm.so.6", "libm.so.6:libdl.so.2", "libm.so.6 libdl.so.2"])
def test_an_existing_ld_preload_is_kept_after_ours(build, existing):
    result = run(build.tenure_run("printenv", "LD_PRELOAD"), {"LD_PRELOAD": existing}).check()
    ours, *theirs = re.split("[: ]", result.output.strip())
    assert build.preload.samefile(ours)
    assert theirs == re.split("[: ]", existing)


@pytest.mark.parametrize("next_allocator", ALLOCATORS, indirect=True)
@pytest.mark.parametrize(
    ("scenario", "flags"),
    [
        ("every_function_gives_aligned_blocks_that_are_usable_to_the_end", ""),
        ("every_function_counts_against_the_limit_until_free", "--limit 12M"),
        ("realloc_keeps_every_usable_byte_between_any_two_sizes", ""),
        ("blocks_pass_between_the_program_and_the_c_library", ""),
        ("children_forked_while_other_threads_allocate_can_allocate", ""),
        ("malloc_trim_empties_the_pool", "--keep forever"),
    ],
)
def test_the_malloc_family_works_over_another_allocator(build, next_allocator, scenario, flags):
    command = build.tenure_run(build.program("scenarios"), scenario, flags=flags)
    run(command, next_allocator).check()


def test_a_library_opened_with_deepbind_can_free_and_resize_large_blocks(build):
    host = [build.program("direct_entries"), build.module("deep_module")]
    run(host).check()
    run(build.tenure_run(*host, flags="--limit 12M")).check()


def test_every_entry_of_the_next_allocator_takes_large_blocks(build, next_allocator):
    program = build.program("direct_entries")
    tried = run(build.tenure_run(program, flags="--limit 12M"), next_allocator).check().output
    assert tried == run([program], next_allocator).check().output
    assert ("sdallocx" in tried) == ("jemalloc" in next_allocator.get("LD_PRELOAD", ""))


@pytest.mark.skipif(not ctypes.util.find_library("ucs"), reason="UCX is not installed")
def test_pages_move_beside_ucx_and_it_hears_of_them(build):
    result = run(build.tenure_run(build.program("beside_ucx"), flags="--keep forever")).check()
    assert "page moves were off" not in result.errors


def test_a_library_may_change_its_pages_before_the_heap_starts(build):
    run(build.tenure_run("true"), {"LD_PRELOAD": build.module("early_calls")}).check()


def test_a_librarys_fork_handler_may_wait_for_a_thread_that_allocates(build):
    scenario = [build.program("scenarios"), "a_child_has_its_own_copy_of_live_blocks"]
    run(build.tenure_run(*scenario), {"LD_PRELOAD": build.module("library_fork_handler")}).check()


def test_a_library_may_replace_new_and_delete(build):
    run(build.tenure_run("true"), {"LD_PRELOAD": build.module("library_new")}).check()


def test_our_fork_handler_runs_before_the_next_allocators(build):
    scenario = [build.program("scenarios"), "the_thread_is_gone_when_fork_returns"]
    env = {"LD_PRELOAD": build.module("early_fork_handler")}
    run(build.tenure_run(*scenario, flags="--keep 1h"), env).check()


def test_every_form_of_new_uses_the_pool_and_fails_as_the_standard_says(build, next_allocator):
    run(build.tenure_run(build.program("operators"), flags="--limit 12M"), next_allocator).check()


def test_new_works_in_a_module_whose_cpp_runtime_is_private(build):
    host = [build.program("plugin_host"), build.module("operators_module")]
    run(build.tenure_run(*host, flags="--limit 12M")).check()


def test_new_neither_waits_for_the_loader_nor_disturbs_its_error_text(build):
    run(build.tenure_run(build.program("plugin_host"), build.module("loader_module"))).check()


@pytest.mark.parametrize("names_loader", [False, True])
def test_the_loader_frees_thread_local_storage_without_deadlock(build, names_loader):
    loader = re.findall(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[:1]
    command = [build.program("plugin_host"), build.module("thread_storage")]
    run(loader * names_loader + command, {"LD_PRELOAD": build.preload}).check()


def test_a_program_that_replaces_new_still_gets_every_form(build):
    run([build.program("replaced_new")]).check()
    run(build.tenure_run(build.program("replaced_new"))).check()


def test_the_cpp_runtime_is_not_loaded_into_c_programs(build):
    mappings = run(build.tenure_run("cat", "/proc/self/maps")).check().output
    assert build.preload.name in mappings
    assert "libstdc++" not in mappings


def test_an_allocator_that_comes_before_ours_is_named(build, next_allocator):
    first = next_allocator.get("LD_PRELOAD", "")
    result = run([build.program("worker")], {"LD_PRELOAD": f"{first}:{build.preload}"}, stdin="4\n")
    assert result.check().output == "ok\n"
    assert ("did not manage" in result.errors) == bool(first), result.errors


def test_address_sanitizer_still_sees_a_large_block(build, tmp_path):
    source = "#include <stdlib.h>\nint main(void) { return ((char *)malloc(1 << 20))[1 << 20]; }\n"
    compiled = run(["cc", "-fsanitize=address", "-x", "c", "-"], cwd=tmp_path, stdin=source)
    if compiled.status != 0:
        pytest.skip("the compiler lacks AddressSanitizer")
    assert "heap-buffer-overflow" in run(build.tenure_run(tmp_path / "a.out")).errors
