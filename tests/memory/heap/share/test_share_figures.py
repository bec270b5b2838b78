"""What `tenure stats`, the metrics and the report say of sharing."""

import json
import re
import socket
import sys
import urllib.request
from contextlib import contextmanager

import pytest
from launching import MIB, run, start, wait_until

WEIGHTS_BYTES = 20 * MIB
# Three workers with the same weights, and with blocks that differ in size or in number.
WORKERS = f"""
import os, sys
number = 0 if os.fork() else 1 if os.fork() else 2
weights = bytes(range(256)) * {WEIGHTS_BYTES // 256}
own = [os.urandom(2 << 20) for _ in range(number + 1)]
os.write(1, b"\\n")
sys.stdin.read()
"""


@contextmanager
def workers(build, flags):
    with start(build.tenure_run(sys.executable, "-c", WORKERS, flags=flags)) as process:
        assert [process.stdout.readline() for _ in range(3)] == ["\n"] * 3
        yield process
        process.communicate("")


def read_json(*command):
    return json.loads(run(command).check().output)


def count_blocks(split):
    return split["parts"][0]["bytes"]


def near(size_bytes):
    return pytest.approx(size_bytes, abs=MIB)


def test_shared_bytes_count_once_and_the_saving_is_named(build, tenure, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    recording = tmp_path / "run.tenure"
    with workers(build, f"--share --record {recording} --metrics {port}") as process:

        def stats():
            return read_json(tenure, "stats", "--json", str(process.pid))

        def memory():
            return read_json(tenure, "report", "--json", recording)["memory"]

        wait_until(lambda: stats()["total"]["saved_bytes"] == near(2 * WEIGHTS_BYTES), "all fold")
        figures = stats()
        pools = [each["pool"] for each in figures["processes"]]
        assert [pool["shared_bytes"] for pool in pools] == [near(WEIGHTS_BYTES)] * 3
        live_bytes = sum(pool["live_bytes"] for pool in pools)
        assert WEIGHTS_BYTES < figures["total"]["live_bytes"] < live_bytes - 2 * WEIGHTS_BYTES + MIB
        assert "--share saves 40 MiB" in run([tenure, "stats", str(process.pid)]).check().output

        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/metrics"
        ) as answer:
            metrics = dict(re.findall(r"^(\w+) (\d+)$", answer.read().decode(), re.MULTILINE))
        assert int(metrics["tenure_shared_bytes"]) == near(WEIGHTS_BYTES)
        assert int(metrics["tenure_share_saved_bytes"]) == near(2 * WEIGHTS_BYTES)

        wait_until(lambda: memory()["saved_bytes"] == near(2 * WEIGHTS_BYTES), "a census sees it")
        wait_until(lambda: count_blocks(memory()["end"]) < 2 * WEIGHTS_BYTES, "they count once")
        assert count_blocks(memory()["end"]) > WEIGHTS_BYTES
        report = run([tenure, "report", recording]).check().output
        assert "--share saved up to 40 MiB" in report
        # What was saved is not said to be untouched.
        assert not re.search(r"^  untouched .* [34]\d MiB   of blocks", report, re.MULTILINE)


GLOBALS = """
import ctypes, os, random, sys
os.fork()
table = (ctypes.c_char * (8 << 20)).in_dll(ctypes.CDLL(sys.argv[1]), "table")
for at in range(0, len(table), 4096):
    table[at : at + 4096] = random.Random(at).randbytes(4096)
own = os.urandom(9 << 20)
sys.stdin.read()
"""


def test_shared_globals_count_once_and_not_as_blocks(build, tenure, library, tmp_path):
    recording = tmp_path / "run.tenure"
    flags = f"--share --record {recording}"

    def memory():
        result = run([tenure, "report", "--json", recording])
        return json.loads(result.output)["memory"] if result.status == 0 else {}

    def count_globals():
        return {each["part"]: each["bytes"] for each in memory()["end"]["parts"]}["globals"]

    with start(build.tenure_run(sys.executable, "-c", GLOBALS, library, flags=flags)) as process:
        wait_until(lambda: memory().get("saved_bytes") == near(8 * MIB), "a census sees it")
        wait_until(lambda: 8 * MIB < count_globals() < 16 * MIB, "they count once")
        assert read_json(tenure, "stats", "--json", str(process.pid))["total"][
            "saved_bytes"
        ] == near(8 * MIB)
        process.communicate("")


def test_the_report_says_what_sharing_would_save(build, tenure, tmp_path):
    recording = tmp_path / "run.tenure"
    with workers(build, f"--record {recording}"):

        def memory():
            return read_json(tenure, "report", "--json", recording)["memory"]

        wait_until(lambda: memory()["shareable_bytes"] == near(2 * WEIGHTS_BYTES), "it is recorded")
    assert memory()["saved_bytes"] == 0
    assert "would probably save 40 MiB" in run([tenure, "report", recording]).check().output
