"""Makes the built package importable, here and in the programs that the tests start."""

import gc
import sys
import textwrap

import pytest
from checkout import BUILD
from launching import Build, run

PACKAGES = BUILD / "python"
sys.path.insert(0, str(PACKAGES))


@pytest.fixture
def python(build_dir, tmp_path):
    """Runs a script, as program.py. With `flags`, even empty ones, it runs under `tenure run`."""

    def run_script(source, *, flags=None, module=(), env=None):
        (tmp_path / "program.py").write_text(textwrap.dedent(source).lstrip("\n"))
        command = [sys.executable, *module, "program.py"]
        if flags is not None:
            command = Build(build_dir).tenure_run(*command, flags=f"--quiet {flags}")
        variables = {
            "PYTHONPATH": PACKAGES,
            "LINKED": build_dir / "tests/python/libpython_linked.so",
            "OPENBLAS_NUM_THREADS": "1",
            **(env or {}),
        }
        return run(command, variables, tmp_path)

    return run_script


@pytest.fixture
def live():
    """Gives the host's live bytes above those at the test's start. They must end at zero."""
    import tenure

    gc.collect()
    start = tenure.stats().live_bytes
    yield lambda: tenure.stats().live_bytes - start
    tenure.set_limit(None)
    if tenure.stats().live_bytes != start:
        gc.collect()
    assert tenure.stats().live_bytes == start
