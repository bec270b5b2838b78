"""Everyday programs give the same bytes with Tenure as without."""

import random
import sys
from pathlib import Path

import pytest
from launching import run

SOURCES = Path(__file__).parent / "programs"

SCRIPTS = {
    "gcc": f"gcc -O2 -D_GNU_SOURCE -c '{SOURCES}/probe.c' -o probe.o && cksum probe.o",
    "g++": f"g++ -O2 -std=c++17 -S '{SOURCES}/operators.cpp' -o - | cksum",
    "git": """
        export HOME=$PWD GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
        git init -q -b main && git config user.name test && git config user.email test@example.org
        cp "$LINES_FILE" lines && git add lines && git commit -qm first
        sed -i '1~500d' lines && git commit -qam second
        git gc -q && git fsck && git rev-parse HEAD && git diff HEAD~ | cksum
    """,
    "sort": 'sort --parallel 2 "$LINES_FILE" | cksum; sort -n -S 1M -T . "$LINES_FILE" | cksum',
    "pipeline": """
        text=$(cat "$LINES_FILE")
        echo "${#text}"
        for round in 1 2 3; do (echo "$text" | gzip -1 | gunzip | tac | tail -n "$round"); done
        awk '{ seen[$1] = $0 } END { print length(seen) }' <<<"$text"
    """,
    "python": f"""'{sys.executable}' -c '
import json, lzma, multiprocessing, os, zlib
text = open(os.environ["LINES_FILE"]).read()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(zlib.crc32, [json.dumps(text.split()[at::4]).encode() for at in range(4)]))
print(zlib.crc32(lzma.compress(text.encode(), preset=1)))
'""",
}


@pytest.fixture(scope="module")
def lines_file(tmp_path_factory):
    draw = random.Random(1)
    path = tmp_path_factory.mktemp("input") / "lines"
    lines = (f"{draw.getrandbits(24)} {draw.getrandbits(48):x}\n" for _ in range(150_000))
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize("name", SCRIPTS)
def test_results_are_identical(build, lines_file, tmp_path_factory, name):
    script = ["bash", "-euo", "pipefail", "-c", SCRIPTS[name]]
    plain, pooled = (
        run(command, {"LINES_FILE": lines_file}, tmp_path_factory.mktemp("work")).check()
        for command in (script, build.tenure_run(*script, flags="--quiet"))
    )
    assert plain.output
    assert pooled == plain


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_a_program_starts_under_a_tight_ulimit(build, option):
    limited = ["bash", "-c", f'ulimit {option} 100000 && exec "$@"', "bash"]
    result = run([*limited, *build.tenure_run(build.program("worker"))], stdin="40\n200\n20\n")
    assert result.check().output.split() == ["ok", "refused", "ok"]
