"""`python -m tenure.kernel` installs a Jupyter kernel: this Python, under `tenure run`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tenure._notebook import find_command


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tenure.kernel",
        description="Installs a Jupyter kernel that runs this Python under tenure run.",
    )
    parser.add_argument("--name", default="tenure", help="of the kernel (default: tenure)")
    parser.add_argument("--prefix", help="install under this folder, and not for this user")
    parser.add_argument("options", nargs="*", help="after --, options of tenure run")
    return parser.parse_args(arguments)


def _check(launcher: list[str]) -> None:
    """Jupyter would show a bad option only as a kernel that dies. This leaves no recording."""
    with tempfile.TemporaryDirectory() as folder:
        trial = list(launcher)
        for position, word in enumerate(launcher):
            if word.startswith("--record="):
                trial[position] = "--record=trial"
            elif position > 0 and launcher[position - 1] == "--record":
                trial[position] = "trial"
        result = subprocess.run([*trial, "true"], cwd=folder, capture_output=True, check=False)
    if result.returncode != 0:
        raise ValueError(os.fsdecode(result.stderr).strip())


def _install(name: str, prefix: str | None, options: list[str]) -> str:
    from ipykernel.kernelspec import write_kernel_spec
    from jupyter_client.kernelspec import KernelSpecManager

    launcher = [find_command(), "run", "--quiet", *options, "--"]
    _check(launcher)
    with tempfile.TemporaryDirectory() as folder:
        title = "Python (Tenure)" if name == "tenure" else f"Python (Tenure: {name})"
        staged = write_kernel_spec(
            Path(folder, "kernel"),
            {"display_name": title},
            extra_arguments=["--ext=tenure"],
            python_arguments=["-Xfrozen_modules=off"],
        )
        file = Path(staged, "kernel.json")
        description = json.loads(file.read_text())
        description["argv"] = launcher + description["argv"]
        file.write_text(json.dumps(description, indent=1))
        place = KernelSpecManager().install_kernel_spec(
            staged, name, user=prefix is None, prefix=prefix
        )
    return f"Installed the kernel '{title}' in {place}"


def main() -> None:
    chosen = _parse(sys.argv[1:])
    try:
        print(_install(chosen.name, chosen.prefix, chosen.options))
    except ImportError as error:
        sys.exit(f"cannot install the kernel: {error} (pip install ipykernel)")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot install the kernel: {error}")


if __name__ == "__main__":
    main()
