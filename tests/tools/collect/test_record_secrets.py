"""A recording keeps what names a program, and no other argument."""

import json
import sys
from pathlib import Path

import pytest
from checkout import TESTS
from launching import run
from recordings import Recorder

SECRET = "hunter2"
RELEASED = TESTS / "formats/recording/samples" / "version-1-secrets.tenure"


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (["./python", "my app.py"], "./python my app.py"),
        (["./python", "my app.py", f"--token={SECRET}"], "./python my app.py ..."),
        (["./python", "-uS", "-X", SECRET, f"-X{SECRET}", "my app.py"], "./python -uS my app.py"),
        (["./python", "-m", "pkg", SECRET], "./python -m pkg ..."),
        (["./python", "-Smpkg", SECRET], "./python -Smpkg ..."),
        (["./python", "-c", f"'{SECRET}'"], "./python -c ..."),
        (["./python", f"-Sc'{SECRET}'"], "./python -Sc ..."),
        (["./python", "-", SECRET], "./python ..."),
        (["./python", f"--{SECRET}"], "./python ..."),
        (["sh", "pkg.py", SECRET], "sh pkg.py ..."),
        (["sh", "-c", f": {SECRET}"], "sh -c ..."),
        (["true", f"-p{SECRET}", f"{SECRET}.py", "x" * 9000], "true ..."),
        (["./my true", SECRET], "./my ..."),
        (["bash", "-c", f"exec -a 'worker: {SECRET}' true"], "worker ..."),
    ],
)
def test_only_names_reach_the_file(recorder: Recorder, tmp_path: Path, given: list[str], kept: str):
    (tmp_path / "python").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "my true").symlink_to("/bin/true")
    (tmp_path / "my app.py").touch()
    (tmp_path / "pkg.py").touch()
    recorder.run(*given)
    assert recorder.read().all("process")[-1].command == kept
    assert SECRET.encode() not in recorder.path.read_bytes()


def test_a_recording_of_version_1_opens_whole_without_its_secrets(tenure: Path, tmp_path: Path):
    assert SECRET.encode() in RELEASED.read_bytes()
    page = tmp_path / "page.html"
    text = run([tenure, "report", RELEASED, "--html", page]).check().output
    output = run([tenure, "report", RELEASED, "--json"]).check().output
    assert SECRET not in text + output + page.read_text()
    report = json.loads(output)
    commands = [process["command"] for process in report["processes"]]
    assert commands == ["sh -c ...", "python3 -S ...", "python3 -S ..."]
    assert report["complete"]
    assert report["memory"]["peak"]["live_bytes"] == 21468548


def test_quoted_source_lines_lose_their_strings_and_comments(
    recorder: Recorder, tenure: Path, tmp_path: Path
):
    line = (
        f'kept.append((bytearray(8 << 20 // 1), \'#\\\\\\\'{SECRET}\', """{SECRET}"""))  # {SECRET}'
    )
    (tmp_path / "app.py").write_text(f"kept = []\nfor _ in range(50):\n    {line}\n")
    recorder.run(sys.executable, tmp_path / "app.py").check()
    text = run([tenure, "report", recorder.path, "--html", tmp_path / "page.html"]).check().output
    assert 'kept.append((bytearray(8 << 20 // 1), \'...\', """..."""))\n' in text
    assert SECRET not in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("ending", "source", "quoted"),
    [
        ("py", 'f("""a\n"@\n@""", KEEP)', '...""", KEEP)'),
        ("py", "f('a\\\r\n@', KEEP)", "...', KEEP)"),
        ("py", "# it's \"\"\"\\\nf('''\n@ \\''' @''', KEEP, '@')", "...''', KEEP, '...')"),
        ("py", 'f(f"{g("@")}{{", KEEP, "@")', 'f(f"...", KEEP, "...")'),
        ("c", "/* it's\n@ */ f('\"', KEEP, /* @ */ \"@\"); // @", "f('.', KEEP,  \"...\");"),
        ("c", '#error "\nf(1\'0, "a\\\n@", KEEP);', '...", KEEP);'),
        ("cpp", 'f(R"x(\n)"@\n@\\)x", KEEP);', '...)x", KEEP);'),
        ("rs", 'fn f<\'a>() { g("\n@", KEEP) }', '...", KEEP) }'),
        ("rs", 'g(r#"\n"@\\"#, KEEP)', '..."#, KEEP)'),
    ],
)
def test_strings_and_comments_from_earlier_lines_are_not_quoted(
    recorder: Recorder, tenure: Path, tmp_path: Path, ending: str, source: str, quoted: str
):
    path = tmp_path / f"app.{ending}"
    path.write_text(source.replace("@", SECRET))
    code = "\n" * source.count("\n") + "kept = bytearray(8 << 20)"
    recorder.python(f"exec(compile({code!r}, {str(path)!r}, 'exec'))")
    run([tenure, "report", recorder.path, "--html", tmp_path / "page.html"]).check()
    page = (tmp_path / "page.html").read_text()
    assert SECRET not in page
    assert json.dumps(quoted) in page
