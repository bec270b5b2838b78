"""`--no-ort-arena`, which reaches into Python through a sitecustomize module."""

import json
import sys
from pathlib import Path

import pytest
from launching import run

SESSION = [sys.executable, Path(__file__).parent / "programs" / "ort_session.py"]


def without_arena(build, *command):
    return build.tenure_run(*command, flags="--no-ort-arena")


@pytest.mark.parametrize(
    "arguments", ["default", "options", "keyword", "subclass", "default shrink"]
)
def test_the_arena_is_off_and_all_else_is_the_same(build, arguments):
    command = [*SESSION, *arguments.split()]
    plain = json.loads(run(command).check().output)
    assert plain["arena"]
    result = run(without_arena(build, *command)).check()
    assert json.loads(result.output) == {**plain, "arena": False}


def test_the_summary_suggests_the_flag_only_where_it_would_help(build):
    with_arena = run(build.tenure_run(*SESSION, "default")).check()
    assert json.loads(with_arena.output)["arena"]
    assert any("--no-ort-arena" in note for note in with_arena.notes), with_arena.errors
    for command in (
        without_arena(build, *SESSION, "default"),
        build.tenure_run(sys.executable, "-c", "import numpy"),
    ):
        assert "--no-ort-arena" not in run(command).check().errors


@pytest.mark.parametrize("depth", [1, 2])
def test_an_existing_sitecustomize_still_runs_once(build, tmp_path, depth):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')\nMARK = 'their module'\n")
    command = [sys.executable, "-c", "import sitecustomize; print(sitecustomize.MARK)"]
    for _ in range(depth):
        command = without_arena(build, *command)
    assert run(command, {"PYTHONPATH": tmp_path}).check().output == "theirs\ntheir module\n"


def test_the_arena_is_off_even_if_an_existing_sitecustomize_imports_the_runtime(build, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import onnxruntime\n")
    result = run(without_arena(build, *SESSION, "default"), {"PYTHONPATH": tmp_path}).check()
    assert not json.loads(result.output)["arena"]


def test_an_error_in_an_existing_sitecustomize_is_still_reported(build, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import their_missing_module\n")
    result = run(without_arena(build, sys.executable, "-c", "pass"), {"PYTHONPATH": tmp_path})
    assert "their_missing_module" in result.check().errors


@pytest.mark.parametrize("env", [{}, {"PYTHONPATH": ""}])
def test_other_python_programs_are_left_alone(build, tmp_path, env):
    script = "import os, sys; print('onnxruntime' in sys.modules, os.getcwd() in sys.path)"
    result = run(without_arena(build, sys.executable, "-c", script), env, tmp_path).check()
    assert result.output == "False False\n"
    assert result.errors.splitlines() == result.notes


def test_the_flag_works_from_a_moved_installation(build, tmp_path):
    run(["cmake", "--install", build.folder, "--prefix", tmp_path / "prefix"]).check()
    moved = (tmp_path / "prefix").rename(tmp_path / "moved")
    result = run([moved / "bin/tenure", "run", "--no-ort-arena", *SESSION, "default"]).check()
    assert not json.loads(result.output)["arena"]
