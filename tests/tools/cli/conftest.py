import subprocess

import pytest


@pytest.fixture
def plan(tenure, tmp_path):
    """Runs `tenure plan` in a scratch folder, where in.csv has the given contents."""

    def run(contents, *arguments, **keywords):
        (tmp_path / "in.csv").write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        return subprocess.run(
            [tenure, "plan", *arguments], cwd=tmp_path, capture_output=True, text=True, **keywords
        )

    return run
