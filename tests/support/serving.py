"""A `tenure serve` process on loopback, and running programs on its devices."""

import os
import re
import subprocess
import time
from pathlib import Path

PATIENCE_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def environment_without_key(**additions):
    kept = {name: value for name, value in os.environ.items() if name != "TENURE_RPC_KEY"}
    return kept | additions


def run_on_device(build_dir, program, device, **variables):
    """Runs a program of support/fixture.h."""
    result = subprocess.run(
        [build_dir / "tests" / program],
        env=environment_without_key(TENURE_TEST_DEVICE=device, **variables),
        capture_output=True,
        text=True,
        timeout=280,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    assert "[       OK ]" in result.stdout


class Server:
    def __init__(self, tenure, log_path, *flags, **variables):
        self.log_path = log_path
        # PoCL's compiler gives a client's thread a signal stack, which ASan would take for its own.
        variables["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":use_sigaltstack=0"
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [tenure, "serve", "--port", "0", *flags],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=environment_without_key(**variables),
            )
        line = self.process.stdout.readline()
        found = re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", line)
        if not found:
            self.process.kill()
        assert found, line + self.log()
        self.port = int(found[1])
        self.name = f"remote:127.0.0.1:{self.port}"

    def log(self):
        return self.log_path.read_text()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def status(self, field):
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"^{field}:\s+(\d+)", text, re.MULTILINE)[1])

    def resident_mib(self):
        return self.status("RssAnon") / 1024

    def descriptor_count(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def is_sanitized(self):
        program = Path(f"/proc/{self.process.pid}/exe").read_bytes()
        return b"__asan_init" in program or b"__tsan_init" in program
