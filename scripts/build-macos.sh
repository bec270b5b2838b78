#!/usr/bin/env bash
# build-macos.sh FOLDER JOBS PROCESSOR...: compiles and links the library, the command, the examples,
# the Python module and the tests of Metal for macOS, with Zig and warnings as errors. Nothing is run.
#
# Zig has Apple's headers and the list of libSystem's symbols. For the other libraries, a kit has
# this machine's headers and lists of their symbols, so that any other undefined name is an error.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
jobs=$2
shift 2

"$source/scripts/make-venv.sh" "$folder/venv" macos
python=$folder/venv/bin/python
zig=$("$python" -c 'import ziglang; print(ziglang.__path__[0])')/zig
kit=$folder/kit
export TENURE_MACOS_KIT=$kit ZIG_GLOBAL_CACHE_DIR=$folder/cache ZIG_LOCAL_CACHE_DIR=$folder/cache

# describe NAME: makes the kit's libNAME, with the symbols on standard input.
describe() {
  cat >"$kit/lib/lib$1.tbd" <<END
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: '/usr/lib/lib$1.dylib'
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ $(sed 's/^/_/' | paste -sd,) ]
...
END
}

list_symbols() {
  nm --dynamic --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }'
}

make_kit() {
  mkdir -p "$kit"/{bin,include,lib}
  cp -p /usr/include/{cmocka,csv}.h "$kit/include"
  list_symbols "$(cc -print-file-name=libcsv.so)" | describe csv
  list_symbols "$(cc -print-file-name=libz.so)" | describe z
  list_symbols "$(cc -print-file-name=libcmocka.so)" | describe cmocka
  printf '%s\n' objc_{msgSend,autoreleasePoolPush,autoreleasePoolPop} sel_registerName | describe objc
  printf '%s\n' iconv iconv_open iconv_close | describe iconv

  # Debian's pyconfig.h includes the real one from a folder for the processor.
  local headers
  headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  cp -rLp "$headers/." "$kit/include/python"
  local real
  real=/usr/include/$(cc -print-multiarch)/$(basename "$headers")/pyconfig.h
  if [[ $headers = /usr/include/* && -f $real ]]; then
    cp -p "$real" "$kit/include/python"
  fi
  grep -rhoE '\b_?Py[A-Za-z0-9_]+' "$kit/include/python" | sort -u | describe python

  # Where a Mac would leave symbols for the loader to find, only Python's are allowed. Zig makes no
  # bundles, so the module is linked as a library.
  cat >"$kit/bin/cc" <<END
#!/usr/bin/env bash
arguments=()
for argument; do
  case \$argument in
  -bundle) arguments+=(-shared) ;;
  -undefined) ;;
  dynamic_lookup) arguments+=(-lpython) ;;
  *) arguments+=("\$argument") ;;
  esac
done
exec "$zig" cc -target "\$TENURE_MACOS_PROCESSOR-macos.13.0" -L"$kit/lib" "\${arguments[@]}"
END
  for tool in ar ranlib; do
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig" "$tool" >"$kit/bin/$tool"
  done
  chmod +x "$kit"/bin/*
}

make_kit
for processor; do
  export TENURE_MACOS_PROCESSOR=$processor
  # Unoptimised, which is quicker and leaves every reference for the linker to check.
  cmake -S "$source" -B "$folder/$processor" --log-level=WARNING \
    -DCMAKE_TOOLCHAIN_FILE="$source/cmake/zig_macos.cmake" -DTENURE_WERROR=ON \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O0 -g0 -fno-sanitize=undefined" \
    -DCMAKE_RULE_MESSAGES=OFF -DTENURE_TESTS=ON -DCMOCKA_INCLUDE_DIR="$kit/include" \
    -DTENURE_CSV_INCLUDE_DIR="$kit/include" \
    -DTENURE_Z_INCLUDE_DIR="$(dirname "$zig")/lib/libc/include/any-darwin-any" \
    -DTENURE_PYTHON="$python" -DPython_INCLUDE_DIR="$kit/include/python"
  cmake --build "$folder/$processor" -j "$jobs" \
    --target all tenure_python quantized_network remote_tensor
done
