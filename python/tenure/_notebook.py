"""The IPython extension: cells' names for recordings, and the %tenure magic."""

import atexit
import os
import sys
from typing import Any

from tenure import _native


def find_command() -> str:
    """The `tenure` that was installed with this package, or else the one in PATH."""
    import shutil
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes] + os.get_exec_path()
    command = shutil.which("tenure", path=os.pathsep.join(folders))
    if command is None:
        raise FileNotFoundError("the tenure command is neither beside this Python nor in PATH")
    return os.path.abspath(command)


def describe_line(file: str, line: int) -> str:
    """A line of a file, or of a cell as its notebook shows it."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    label = None if shell is None else shell.compile.format_code_name(file)
    return f"{label[1].replace('[', ' [')}, line {line}" if label else f"{file}:{line}"


def _show_holders(line: str) -> None:
    """Shows which variables hold this kernel's memory now. Takes the options of `tenure why`."""
    import subprocess

    command = [find_command(), "why", *line.split(), str(os.getpid())]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    print(result.stdout, end="")
    print(result.stderr, end="", file=sys.stderr)
    if "libtenure-preload" not in os.environ.get("LD_PRELOAD", ""):
        advice = "Run `python -m tenure.kernel`, then choose the kernel 'Python (Tenure)'."
        print(advice, file=sys.stderr)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext tenure` calls. The kernel of `python -m tenure.kernel` does so itself."""
    if "tenure" in shell.magics_manager.magics["line"]:
        return
    shell.register_magic_function(_show_holders, "line", "tenure")
    cache = shell.compile.cache

    # The code keeps its file's name, by which the debugger finds it.
    def cache_and_name(code: str, number: int = 0, *rest: Any, **options: Any) -> str:
        file: str = cache(code, number, *rest, **options)
        _native.name_cell(os.fsencode(file), number)
        return file

    shell.compile.cache = cache_and_name
    shell.events.register("pre_run_cell", lambda _cell: _native.mark("cell"))
    # This runs before IPython's own, which empties Out and the user's variables.
    atexit.register(_native.end_work)
