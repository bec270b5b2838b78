"""The heap stands in for ONNX Runtime's CPU arena in Python."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from launching import run

SESSION = [sys.executable, "-I", Path(__file__).parent / "programs" / "ort_session.py"]


def read_facts(command, env=None):
    result = run(command, env).check()
    assert "ONNX Runtime" not in "".join(result.notes)
    return json.loads(result.output)


@pytest.mark.parametrize(
    "arguments", ["default", "options", "keyword", "subclass", "default shrink", "copied shrink"]
)
def test_the_arena_is_off_and_all_else_is_the_same(build, arguments):
    command = [*SESSION, *arguments.split()]
    plain = read_facts(command)
    assert plain["has_arena"]
    assert "failed" not in plain["result"] + plain["bound"]
    assert "terminate" in plain["terminated"]
    assert read_facts(build.tenure_run(*command)) == {**plain, "has_arena": False}


@pytest.mark.parametrize("choice", ["on", "off", "shared"])
def test_the_programs_own_choice_wins(build, choice):
    command = [*SESSION, choice, "shrink"]
    plain = read_facts(command)
    assert plain["has_arena"] == (choice != "off")
    assert read_facts(build.tenure_run(*command)) == plain


def test_preloading_is_enough(build):
    assert not read_facts([*SESSION, "default"], {"LD_PRELOAD": build.preload})["has_arena"]


def test_the_flag_overrules_the_program(build):
    command = [*SESSION, "on", "shrink"]
    forced = read_facts(build.tenure_run(*command, flags="--no-ort-arena"))
    assert forced == {**read_facts(command), "has_arena": False}


def test_the_importer_is_left_as_it_was(build):
    script = "import _imp; a = _imp.exec_dynamic; import onnxruntime; print(a is _imp.exec_dynamic)"
    assert run(build.tenure_run(sys.executable, "-c", script)).check().output == "True\n"


@pytest.mark.parametrize("name", ["libonnxruntime.so.1", "onnxruntime_pybind11_state.so"])
def test_the_summary_names_a_runtime_that_was_not_reached(build, tmp_path, name):
    library = shutil.copy(build.module("deep_module"), tmp_path / name)
    script = f"import ctypes; ctypes.CDLL({str(library)!r})"
    assert "ONNX Runtime" in run(build.tenure_run(sys.executable, "-c", script)).check().errors
