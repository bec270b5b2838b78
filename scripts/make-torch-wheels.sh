#!/bin/sh
# make-torch-wheels.sh PYTHON FOLDER: installs PyTorch's CUDA wheels, each in FOLDER/VERSION, without
# the NVIDIA libraries that the tests stand in for. The oldest needs Python 3.11 or earlier.
set -eu
grep -v '^#' "$(dirname "$0")/requirements/torch-wheels.txt" | while read -r version; do
    [ -d "$2/$version" ] && continue
    rm -rf "$2/partial"
    "$1" -m pip install --quiet --no-deps --no-compile --target "$2/partial/site-packages" \
        "torch==$version"
    mv "$2/partial" "$2/$version"
done
