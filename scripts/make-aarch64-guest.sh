#!/usr/bin/env bash
# make-aarch64-guest.sh FOLDER PYTHON JOBS KIB...: unpacks packages for AArch64 into FOLDER/root, and
# makes FOLDER/kernel-KIB for pages of 4, 16 or 64 KiB. Skips what is there, and installs nothing.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
python=$2
jobs=$3
shift 3

packages=(bash binutils busybox-static coreutils dash grep libc-bin libstdc++6 util-linux
  libcmocka-dev libcsv-dev libdw-dev libevent-dev libseccomp-dev ocl-icd-opencl-dev zlib1g-dev
  libobjc4 libvulkan-dev python3)
wheels=(numpy onnx onnxruntime pytest)

# use_release NAME: gives apt lists of its own, from the mirror that this machine uses.
use_release() {
  local state=$folder/apt-$1 mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$state/lists/partial"
  echo "deb ${mirror:?needs Debian, with its package lists} $1 main" >"$state/sources.list"
  : >"$state/status"
  apt=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update
}

# unpack PACKAGE...: into a new FOLDER/work, without their dependencies.
unpack() {
  rm -rf "$folder/work"
  mkdir "$folder/work"
  (cd "$folder/work" && apt-get "${apt[@]}" download "$@")
  for package in "$folder"/work/*.deb; do
    dpkg-deb -x "$package" "$folder/work/files"
  done
}

# Python's files are compiled here, which takes far longer under emulation.
add_wheels() {
  local library=$folder/root/usr/lib version
  version=$(readlink "$folder/root/usr/bin/python3")
  "$python" -m pip install --quiet --disable-pip-version-check --no-compile --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --python-version "${version#python}" --target "$library/python3/dist-packages" "${wheels[@]}"
  find "$library"/python3* -type d \( -name test -o -name tests \) -prune -exec rm -r {} +
  "$python" -m compileall -qq --invalidation-mode unchecked-hash -s "$folder/root" -p / \
    "$library"/python3* || true
}

# The root is of this machine's release, as the cross compiler is.
make_root() {
  local all
  # shellcheck disable=SC1091
  use_release "$(. /etc/os-release && echo "$VERSION_CODENAME")"
  mapfile -t all < <(apt-get "${apt[@]}" install --simulate --no-install-recommends \
    "${packages[@]}" | awk '$1 == "Inst" { print $2 }')
  unpack "${all[@]}"
  rm -rf "$folder/root"
  mv "$folder/work/files" "$folder/root"
  # So that the linker follows links within the root.
  find "$folder/root" -type l -lname '/*' -printf '%p\0%l\0' |
    while IFS= read -rd '' link && IFS= read -rd '' target; do
      ln -sfnr "$folder/root$target" "$link"
    done
  add_wheels
  echo "${packages[*]} ${wheels[*]}" >"$folder/root.packages"
}

fetch_kernel() {
  use_release trixie
  unpack "$(apt-cache "${apt[@]}" depends "$1" | awk '/Depends: linux-image/ { print $2 }')"
  mv "$folder"/work/files/boot/vmlinuz-* "$2"
}

build_kernel() {
  local tree=$folder/linux
  if [ ! -f "$tree/.config" ]; then
    use_release bookworm
    unpack linux-source-6.1
    mkdir -p "$tree"
    tar -xf "$folder"/work/files/usr/src/linux-source-6.1.tar.xz -C "$tree" --strip-components 1
  fi
  local make=(make -s -C "$tree" -j "$jobs" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
  KCONFIG_ALLCONFIG=$source/tests/aarch64/64k.config "${make[@]}" allnoconfig
  "${make[@]}" Image
  mv "$tree/arch/arm64/boot/Image" "$1"
  rm -rf "$tree"
}

[ "$(cat "$folder/root.packages" 2>/dev/null)" = "${packages[*]} ${wheels[*]}" ] || make_root
for size; do
  kernel=$folder/kernel-$size
  [ -f "$kernel" ] || case $size in
  4) fetch_kernel linux-image-cloud-arm64 "$kernel" ;;
  16) fetch_kernel linux-image-arm64-16k "$kernel" ;;
  64) build_kernel "$kernel" ;;
  *) echo "$0: pages have 4, 16 or 64 KiB, not $size" >&2 && exit 2 ;;
  esac
done
rm -rf "$folder/work"
