#!/usr/bin/env bash
# fetch-metal-bindings.sh FOLDER [PYTHON]: unpacks Apple's metal-cpp, which MLX's wheel holds, and
# PyObjC's tables for Metal. The tests only read them.
set -euo pipefail

[ ! -d "$1" ] || exit 0
"${2:-python3}" -m pip install --quiet --no-deps --no-compile --target "$1" --only-binary :all: \
  --platform macosx_14_0_arm64 --python-version 3.11 mlx-metal==0.32.5 pyobjc-framework-Metal==13.1
