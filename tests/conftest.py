"""Fixtures for every pytest group."""

import os
from pathlib import Path

import pytest
from checkout import BUILD

# Tests reach no other host, and ONNX Runtime would report its use to one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return BUILD


@pytest.fixture(scope="session")
def tenure(build_dir: Path) -> Path:
    """The path of the `tenure` command."""
    command = build_dir / "bin" / "tenure"
    if not command.is_file():
        pytest.fail(f"{command} is not built: run make test, or set TENURE_BUILD_DIR")
    return command
