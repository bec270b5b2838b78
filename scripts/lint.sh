#!/usr/bin/env bash
# lint.sh BUILD JOBS: runs every linter, even after one has failed. BUILD is a build folder that was
# configured with the tests, and holds the virtual environments.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

build=$1
jobs=$2
failed=()

# check NAME COMMAND...
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

# on_files COMMAND... -- PATTERN...: runs the command on the project's files that match.
on_files() {
  local command=()
  while [ "$1" != -- ]; do
    command+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard "$@" | xargs -0 -r "${command[@]}"
}

# clang-tidy checks a file again for each target that builds it, so only its first command is kept.
tidy() {
  mkdir -p "$build/tidy"
  "$build/venv/bin/python" -c '
import json, sys
first = {entry["file"]: entry for entry in reversed(json.load(sys.stdin))}
json.dump(list(first.values()), sys.stdout)
' <"$build/compile_commands.json" >"$build/tidy/compile_commands.json" || return
  on_files -n 4 -P "$jobs" clang-tidy --quiet -p "$build/tidy" -- '*.c' '*.cpp' ':!*macos*' 2>&1 |
    sed '/^[0-9].* generated\.$/d'
}

tidy_macos() {
  local headers=("$build"/macos/venv/lib/*/site-packages/ziglang/lib/libc/include/any-darwin-any)
  git ls-files -z --cached --others --exclude-standard '*macos*.c' |
    xargs -0 -P "$jobs" -I FILE clang-tidy --quiet FILE -- --target=arm64-apple-macos13 -std=c11 \
      -nostdlibinc -isystem "${headers[0]}" -D_DARWIN_C_SOURCE -Iinclude -Isrc -Itests 2>&1 |
    sed '/^[0-9].* generated\.$/d'
}

check clang-format on_files clang-format --dry-run --Werror -- '*.c' '*.h' '*.cpp'
check "ruff format" "$build/venv/bin/ruff" format --check --quiet
check "ruff check" "$build/venv/bin/ruff" check --quiet
check mypy on_files "$build/venv/bin/mypy" -- '*.py' ':!tests'
check shellcheck on_files shellcheck -- '*.sh' '*.bash' .ci/run
check layers "$build/venv/bin/python" scripts/layers.py src
check clang-tidy tidy
check "clang-tidy for macOS" tidy_macos

if [ ${#failed[@]} -gt 0 ]; then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
