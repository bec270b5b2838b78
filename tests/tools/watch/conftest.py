from pathlib import Path

import pytest


@pytest.fixture
def prometheus_folder(build_dir: Path) -> Path:
    """Where `prometheus` and `promtool` are."""
    folder = build_dir / "prometheus/usr/bin"
    if not folder.is_dir():
        pytest.fail(f"{folder} is missing: run make test-full")
    return folder
