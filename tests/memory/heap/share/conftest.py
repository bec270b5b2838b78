from pathlib import Path

import pytest
from launching import Build


@pytest.fixture(scope="session")
def build(build_dir: Path) -> Build:
    return Build(build_dir)


@pytest.fixture(scope="session")
def scenarios(build_dir: Path) -> Path:
    return build_dir / "tests/memory/heap/share/share_scenarios"


@pytest.fixture(scope="session")
def stress(scenarios: Path) -> Path:
    return scenarios.with_name("share_stress")


@pytest.fixture(scope="session")
def library(scenarios: Path) -> Path:
    return scenarios.with_name("libshare_library.so")


@pytest.fixture
def full_cgroup(tmp_path: Path) -> dict[str, Path]:
    """Variables for a cgroup that is three-quarters full."""
    (tmp_path / "memory.max").write_text(f"{4 << 30}\n")
    (tmp_path / "memory.current").write_text(f"{3 << 30}\n")
    return {"TENURE_CGROUP": tmp_path}
