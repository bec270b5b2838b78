from pathlib import Path

import pytest
from launching import Build
from recordings import Recorder


@pytest.fixture
def recorder(build_dir: Path, tmp_path: Path) -> Recorder:
    return Recorder(Build(build_dir), tmp_path / "run.tenure")
