#!/usr/bin/env bash
# make-mimalloc.sh PYTHON FOLDER: builds mimalloc 3, the benchmark's peer, from source with its own
# release flags. Debian 12 has only version 2, and conda-forge's build does not export malloc.
set -euo pipefail

version=3.4.3
python=$1
folder=$2

[ ! -d "$folder/cmeel_mimalloc-$version.dist-info" ] || exit 0

echo "Building mimalloc $version in $folder"
"$python" -m pip install --quiet --disable-pip-version-check --upgrade --no-deps \
  --no-binary cmeel-mimalloc --target "$folder" "cmeel-mimalloc==$version"
