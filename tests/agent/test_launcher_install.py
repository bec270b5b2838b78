"""An installed Tenure works wherever its folder is put."""

import pytest
from launching import run


@pytest.fixture
def prefix(build, tmp_path):
    run(["cmake", "--install", build.folder, "--prefix", tmp_path / "prefix"]).check()
    return tmp_path / "prefix"


def run_worker(build, tenure):
    return run([tenure, "run", "--limit", "8M", build.program("worker")], stdin="16\n4\n")


def test_a_moved_installation_uses_its_own_library(build, prefix):
    moved = prefix.rename(prefix.with_name("moved"))
    assert run_worker(build, moved / "bin/tenure").check().output.split() == ["refused", "ok"]
    mappings = run([moved / "bin/tenure", "run", "cat", "/proc/self/maps"]).check().output
    assert str(moved) in mappings
    assert str(build.folder) not in mappings


def test_the_command_works_through_a_link(build, prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/tenure")
    assert run_worker(build, tmp_path / "link").check().output.split() == ["refused", "ok"]


@pytest.mark.parametrize("name", ["with space", "with:colon"])
def test_a_folder_that_ld_preload_cannot_name_works_or_is_refused(build, prefix, name):
    moved = prefix.rename(prefix.with_name(name))
    result = run_worker(build, moved / "bin/tenure")
    if result.status == 0:
        assert result.output.split() == ["refused", "ok"]
    else:
        assert result.output == ""
        assert any(name in note for note in result.notes), result.errors


def test_a_missing_library_is_named_and_nothing_runs(build, prefix):
    next(prefix.rglob(build.preload.name)).unlink()
    result = run_worker(build, prefix / "bin/tenure")
    assert result.status != 0
    assert result.output == ""
    assert any(build.preload.name in note for note in result.notes), result.errors
