#!/usr/bin/env bash
# make-wheel.sh TOOLS OUTPUT: puts the conda-forge packages of scripts/requirements/wheel.txt in the
# folder TOOLS, unless it was made from the same list, and builds a wheel in OUTPUT with them.
set -euo pipefail

scripts=$(dirname "$0")
tools=$(realpath -m "$1")
wanted=$(grep -v '^#' "$scripts/requirements/wheel.txt")
[ "$(uname -m)" = x86_64 ] || wanted=${wanted//linux-64/linux-$(uname -m)}
record=$tools/tenure-requirements.txt

if [ "$(cat "$record" 2>/dev/null)" != "$wanted" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "make wheel needs micromamba on PATH, to fetch a compiler for an old glibc." >&2
    exit 1
  fi
  mapfile -t packages <<<"$wanted"
  echo "Installing into $tools: ${packages[*]}"
  # The packages' licences stay in the cache, so that lives as long as the tools do.
  CONDA_PKGS_DIRS=$tools-cache micromamba create --quiet --yes --prefix "$tools" \
    --override-channels --channel conda-forge "${packages[@]}"
  echo "$wanted" >"$record"
fi
"$tools/bin/python" "$scripts/build_wheel.py" "$2"
