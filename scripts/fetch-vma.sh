#!/usr/bin/env bash
# fetch-vma.sh FOLDER: installs Vulkan Memory Allocator, a benchmark's peer, from conda-forge.
# Debian 12 has no package of it.
set -euo pipefail

[ ! -f "$1/include/vma/vk_mem_alloc.h" ] || exit 0

if ! command -v micromamba >/dev/null; then
  echo "bench_vulkan needs micromamba on PATH, or TENURE_VMA_INCLUDE_DIR in CMAKE_ARGS." >&2
  exit 1
fi
micromamba create --quiet --yes --prefix "$(realpath -m "$1")" --no-deps --override-channels \
  --channel conda-forge vulkan-memory-allocator=3.3.0
