"""`tenure run` as a command: it becomes the program, and says what it did."""

import os
import re
import shutil
import signal
import sys

import pytest
from launching import run, start


def test_the_program_has_the_launchers_process_id(build):
    with start(build.tenure_run("sh", "-c", "echo $$")) as process:
        assert int(process.stdout.readline()) == process.pid


@pytest.mark.parametrize("status", [0, 1, 2, 42, 255])
def test_the_exit_status_is_the_programs(build, status):
    assert run(build.tenure_run("bash", "-c", f"exit {status}")).status == status


def test_a_signal_reaches_the_program(build):
    with start(build.tenure_run("sh", "-c", "echo ready; read line")) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM


def test_the_program_inherits_its_signal_state_and_open_files(build):
    show = ["bash", "-c", "grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status; ls /proc/self/fd"]
    assert run(build.tenure_run(*show)).check().output == run(show).check().output


def test_the_streams_are_the_programs(build):
    command = build.tenure_run("sh", "-c", "cat; echo complaint >&2", flags="--quiet")
    result = run(command, stdin="input\n").check()
    assert (result.output, result.errors) == ("input\n", "complaint\n")


def test_arguments_arrive_as_typed(build):
    arguments = ["--limit", "", "two words", "--", "$HOME", "*", "é"]
    result = run(build.tenure_run("printf", "[%s]", *arguments)).check()
    assert result.output == "".join(f"[{argument}]" for argument in arguments)


def test_flags_end_at_the_command_without_two_dashes(tenure):
    assert run([tenure, "run", "--quiet", "echo", "--limit"]).check().output == "--limit\n"


def test_children_are_covered(build):
    command = build.tenure_run(
        "sh", "-c", 'cat | "$0"', build.program("worker"), flags="--limit 8M"
    )
    assert run(command, stdin="16\n4\n").check().output.split() == ["refused", "ok"]


def test_an_inner_run_sets_its_own_limit(build):
    inner = build.tenure_run(build.program("worker"), flags="--limit 32M")
    result = run(build.tenure_run(*inner, flags="--limit 8M"), stdin="16\n32\n").check()
    assert result.output.split() == ["ok", "refused"]


def test_plain_ld_preload_reads_the_variables(build):
    env = {"LD_PRELOAD": build.preload, "TENURE_LIMIT": "8M"}
    result = run([build.program("worker")], env, stdin="16\n4\n").check()
    assert result.output.split() == ["refused", "ok"]


@pytest.mark.parametrize(
    ("scenario", "name", "value"),
    [
        ("keep_zero_gives_back_in_free_with_no_thread", "TENURE_KEEP", "0"),
        ("keep_forever_holds_the_cache_with_no_thread", "TENURE_KEEP", "forever"),
        ("huge_pages_can_be_switched_off", "TENURE_HUGE_PAGES", "0"),
    ],
)
def test_a_variable_does_what_its_flag_does(build, scenario, name, value):
    run([build.program("scenarios"), scenario], {"LD_PRELOAD": build.preload, name: value}).check()


@pytest.mark.parametrize("name", ["TENURE_LIMIT", "TENURE_KEEP"])
def test_a_bad_variable_is_named_and_the_program_still_runs(build, name):
    env = {"LD_PRELOAD": build.preload, name: "plenty"}
    result = run([build.program("worker")], env, stdin="4\n").check()
    assert result.output == "ok\n"
    assert any(name in note and "plenty" in note for note in result.notes), result.errors


def test_the_summary_gives_the_peak_and_the_share_that_was_managed(build):
    result = run(build.tenure_run(build.program("worker")), stdin="40\n0\n8\n").check()
    assert result.notes == result.errors.splitlines()
    assert 1 <= len(result.notes) <= 4
    assert "40 MiB" in result.errors
    assert 80 <= int(re.search(r"(\d+)%", result.errors)[1]) <= 100


def test_the_summary_says_so_when_nothing_was_managed(build):
    result = run(build.tenure_run(build.program("worker")), {"TENURE_SMALL": "0"}).check()
    assert re.search(r"\b0%", result.errors), result.errors


def test_only_the_top_process_prints_a_summary(build):
    script = f"""
import os, subprocess, sys
subprocess.run([{str(build.program("worker"))!r}], input=b"4\\n")
if os.fork() == 0:
    sys.exit()
os.wait()
print("children done", file=sys.stderr)
"""
    result = run(build.tenure_run(sys.executable, "-c", script)).check()
    assert result.errors.startswith("children done\n")
    assert result.notes


def test_the_summary_survives_an_exec_by_the_top_process(build):
    command = build.tenure_run("sh", "-c", 'exec "$0"', build.program("worker"))
    assert "40 MiB" in run(command, stdin="40\n").check().errors


def test_the_summary_never_lands_in_a_file_that_took_the_place_of_standard_error(build, tmp_path):
    script = "import os; os.close(2); os.write(os.open('data', os.O_WRONLY | os.O_CREAT), b'mine')"
    run(build.tenure_run(sys.executable, "-c", script), cwd=tmp_path).check()
    assert (tmp_path / "data").read_text() == "mine"


def test_a_closed_pipe_on_standard_error_does_not_kill_the_program(build):
    with start(build.tenure_run(build.program("worker"))) as process:
        process.stderr.close()
        process.stdin.write("4\n")
        process.stdin.close()
        assert process.wait() == 0


def test_quiet_prints_no_summary(build):
    worker = build.program("worker")
    assert run(build.tenure_run(worker, flags="--quiet"), stdin="4\n").check().errors == ""
    env = {"LD_PRELOAD": build.preload, "TENURE_QUIET": "1"}
    assert run([worker], env, stdin="4\n").check().errors == ""


@pytest.mark.parametrize("through_path", [False, True])
def test_a_static_program_is_named_and_still_runs(build, through_path):
    program = build.program("static_worker")
    command = build.tenure_run(program.name if through_path else program)
    result = run(command, {"PATH": f"/nonexistent:{program.parent}"}, stdin="4\n").check()
    assert result.output == "ok\n"
    assert any(
        program.name in note and "static" in note.replace(program.name, "") for note in result.notes
    ), result.errors


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_program_that_changes_user_is_named_and_still_runs(build, tmp_path):
    program = shutil.copy(build.program("worker"), tmp_path / "privileged")
    nobody = 65534
    os.chown(program, nobody, nobody)
    program.chmod(0o4755)
    result = run(build.tenure_run(program), stdin="4\n").check()
    assert result.output == "ok\n"
    assert any("privileged" in note and "setuid" in note for note in result.notes), result.errors


def test_a_script_runs_and_is_not_called_static(build, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\necho ran\n")
    script.chmod(0o755)
    result = run(build.tenure_run(script)).check()
    assert result.output == "ran\n"
    assert "static" not in result.errors


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--limt 1G", ["--limt"]),
        ("--limit", ["--limit", "value"]),
        ("--limit=", ["--limit"]),
        ("--limit plenty", ["--limit", "plenty"]),
        ("--limit 12Q", ["--limit", "12Q"]),
        ("--limit -1G", ["--limit", "negative"]),
        ("--limit 99999999999T", ["--limit", "64 bits"]),
        ("--keep", ["--keep", "value"]),
        ("--keep soon", ["--keep", "soon"]),
        ("--keep -1s", ["--keep", "negative"]),
        ("--quiet=yes", ["--quiet"]),
    ],
)
def test_a_bad_flag_is_named_and_nothing_runs(build, flags, named):
    result = run(build.tenure_run("echo", "ran", flags=flags))
    assert (result.status, result.output) == (2, "")
    [note] = result.notes
    assert all(word in note for word in named), note


def test_a_command_is_required(build):
    result = run(build.tenure_run())
    assert result.status == 2
    assert "command" in result.errors.lower()


@pytest.mark.parametrize("name", ["no-such-command", "./no/such/file"])
def test_a_missing_command_is_named(build, name):
    result = run(build.tenure_run(name))
    assert result.status == 127
    [note] = result.notes
    assert name in note


def test_what_cannot_be_executed_is_named(build, tmp_path):
    (tmp_path / "notes.txt").write_text("text\n")
    for path in (tmp_path / "notes.txt", tmp_path):
        result = run(build.tenure_run(path))
        assert result.status == 126
        [note] = result.notes
        assert str(path) in note


def test_control_characters_in_a_name_do_not_reach_the_terminal(build):
    result = run(build.tenure_run("odd\x1b[2J\nname"))
    assert "\x1b" not in result.errors
    assert len(result.errors.splitlines()) == 1


def test_help_lists_every_flag(tenure):
    output = run([tenure, "run", "--help"]).check().output
    for flag in ("--limit", "--keep", "--no-huge-pages", "--no-ort-arena", "--quiet"):
        assert flag in output


def test_a_double_free_aborts_with_a_line_that_says_so(build, tmp_path):
    script = """
import ctypes, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
block = ctypes.c_void_p(libc.malloc(1 << 20))
libc.free(block)
libc.free(block)
"""
    result = run(build.tenure_run(sys.executable, "-c", script), cwd=tmp_path)
    assert result.status == -signal.SIGABRT
    assert any("twice" in note for note in result.notes), result.errors


@pytest.mark.parametrize("command", [["ls", "/"], ["sh", "-c", ":"]])
def test_a_program_that_closes_its_streams_or_skips_exit_handlers_has_a_summary(build, command):
    assert run(build.tenure_run(*command)).check().notes
