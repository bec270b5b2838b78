#!/usr/bin/env bash
# make-pythons.sh FOLDER: installs each CPython of requirements/pythons.txt that FOLDER lacks, from
# conda-forge, as FOLDER/NAME/bin/pythonNAME.
set -euo pipefail

while read -r name package; do
  [[ $name == \#* || -x $1/$name/bin/python$name ]] && continue
  if ! command -v micromamba >/dev/null; then
    echo "$0 needs micromamba on PATH, to fetch Python $name." >&2
    exit 1
  fi
  echo "Installing Python $name into $1/$name"
  micromamba create --quiet --yes --prefix "$(realpath -m "$1/$name")" --override-channels \
    --channel conda-forge "$package" </dev/null
done <"$(dirname "$0")/requirements/pythons.txt"
