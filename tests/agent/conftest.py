from pathlib import Path

import pytest
from launching import Build


@pytest.fixture(scope="session")
def build(build_dir: Path) -> Build:
    return Build(build_dir)
