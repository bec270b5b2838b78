"""Where the checkout and its build are. CTest names the build folder; by hand it is build/."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("TENURE_BUILD_DIR", ROOT / "build")).resolve()
