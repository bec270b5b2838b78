"""What would grow without end in a service that runs for weeks."""

import re
import sys
from pathlib import Path

from recordings import Recorder

# Each round compiles code that was never seen before, and keeps one block, object and mapping.
GENERATOR = """
import mmap, sys
kept, count = [], 0
def old():
    return bytes(200_001 - 33)
print("ready", flush=True)
for line in sys.stdin:
    for _ in range(20_000):
        count += 1
        exec(compile("bytes(70_000)", f"<passing {count} {'x' * 200}>", "exec"))
    code = f"kept += old(), bytes({300_000 + count} - 33), mmap.mmap(-1, 1 << 20)"
    exec(compile(code, f"<kept {count}>", "exec"))
    kept[-1][::4096] = bytes(256)
    print("ready", flush=True)
"""


def test_generated_code_does_not_grow_the_recorder_or_confuse_its_stacks(recorder: Recorder):
    sizes = []
    with recorder.start(sys.executable, "-S", "-c", GENERATOR, flags="--record-max 4M") as process:
        status = Path(f"/proc/{recorder.find_collector()}/status")
        for _ in range(12):
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "ready\n"
            recorder.report()
            sizes.append(int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) << 10)
        process.communicate()
    # Its file names alone would take over 50 MiB.
    assert min(sizes[-3:]) < 32 << 20
    assert recorder.path.stat().st_size <= 4 << 20
    recording = recorder.read()
    counts = range(20_000, 240_001, 20_000)
    names = {f"<kept {count}>" for count in counts}
    for count in counts:
        assert recording.python_frames(300_000 + count)[0][0] == f"<kept {count}>"
    for objects in (recording.all("allocate", size=200_001), recording.owned("shared")):
        files = {frame.file for each in objects for frame in recording.stacks[each.stack]}
        assert {file for file in files if file.startswith("<")} == names | {"<string>"}
