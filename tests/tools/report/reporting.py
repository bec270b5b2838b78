"""Running programs under the recorder, and reading their reports."""

import json
import os
import subprocess
from pathlib import Path

from checkout import ROOT

PROGRAMS = Path(__file__).parent / "programs"
WORKLOADS = ROOT / "bench" / "workloads.py"

# Each would do harm if it were taken for markup, for JSON or for a terminal's command.
HOSTILE = (
    '</script><img src=x onerror="window.ran=1"><!--\'"\\ \x1b[2J\x1b]0;title\x07\r\n'
    "\x9b31m \u202egnp.exe \u2028 @data@ %s%n \u540d\u524d \U0001f600"
)


def run(*command, **options):
    return subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, timeout=900, **options
    )


def record(tenure, path, *command):
    result = run(tenure, "run", "--quiet", "--record", path, "--", *command)
    assert result.returncode == 0, result.stderr
    return path


def report(tenure, path, *flags):
    result = run(tenure, "report", path, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def report_json(tenure, path):
    return json.loads(report(tenure, path, "--json"))


def marked(path, mark):
    """The file and the number of its one line that ends with `mark`."""
    lines = path.read_text().splitlines()
    (number,) = (i + 1 for i, line in enumerate(lines) if line.endswith(mark))
    return str(path), number


def where(frame):
    """A compiler that is given a relative path, as by ccache, leaves ".." in the file's name."""
    return os.path.normpath(frame["file"]), frame["line"]
