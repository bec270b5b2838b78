#!/usr/bin/env bash
# install-packages.sh GROUP...: names and installs the Debian or Ubuntu packages that the groups
# need and this machine lacks. Does nothing, and needs no privilege, when none is lacking.
set -euo pipefail

# "a|b" is one package under the names that different releases give it.
packages_of() {
  case $1 in
  build)
    command -v "${CC:-cc}" >/dev/null || echo gcc libc6-dev
    command -v cmake >/dev/null || echo cmake
    python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
    echo opencl-c-headers libvulkan-dev valgrind libdw-dev libcsv-dev libevent-dev zlib1g-dev
    ;;
  python)
    python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
    [ -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h" ] ||
      echo python3-dev
    ;;
  test)
    echo libcmocka-dev libc6-dev g++ git pocl-opencl-icd ocl-icd-opencl-dev libseccomp-dev libucx0
    echo mesa-vulkan-drivers vulkan-validationlayers glslang-tools libobjc4
    ;;
  allocators)
    echo libjemalloc2 'libtcmalloc-minimal4t64|libtcmalloc-minimal4' 'libmimalloc3|libmimalloc2.0'
    ;;
  c++) command -v "${CXX:-c++}" >/dev/null || echo g++ ;;
  aarch64)
    [ "$(uname -m)" = aarch64 ] || echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    echo qemu-user
    ;;
  aarch64-guest) echo g++-aarch64-linux-gnu qemu-system-arm cpio bc bison flex xz-utils ;;
  browser) echo "chromium|chromium-browser" ;;
  pprof) command -v go >/dev/null || echo golang-go ;;
  sandbox) echo bubblewrap ;;
  virtual-machine) echo qemu-system-x86 busybox-static cpio ;;
  abi) echo abigail-tools ;;
  installation) echo pkg-config mandoc zsh fish ;;
  lint) echo git clang-format clang-tidy shellcheck ;;
  sanitize) echo gcc clang libclang-rt-dev ;;
  *)
    echo "$0: no package group is called '$1'" >&2
    return 2
    ;;
  esac
}

is_installed() {
  local names states
  IFS='|' read -ra names <<<"$1"
  states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "${names[@]}" 2>/dev/null || true)
  grep -qx installed <<<"$states"
}

missing=()
for group in "$@"; do
  packages=$(packages_of "$group")
  for package in $packages; do
    is_installed "$package" || missing+=("$package")
  done
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "Without apt-get, these are taken to be installed under other names: ${missing[*]}" >&2
  exit 0
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 -o DPkg::Use-Pty=0)
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Installing needs root or sudo. Have these packages installed: ${missing[*]}" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi

echo "Installing packages: ${missing[*]}"
"${apt[@]}" update || echo "Some package lists are out of date; trying with those at hand." >&2
"${apt[@]}" satisfy --yes --no-install-recommends "${missing[@]}"
