"""Has the threads of pool.c allocate, and prints by size the line that waits for each, if any."""

import ctypes
import json
import os
import sys
import threading
import time
from pathlib import Path

pool = ctypes.CDLL(sys.argv[1])
lines = {}


def note(is_awaited=True):
    size = 1_000_000 + len(lines)
    lines[size] = sys._getframe(1).f_lineno if is_awaited else None
    return size


def wait_until_asleep(thread_id, wanted_threads):
    """Once the workers have started, and the thread has been seen asleep for a while."""
    asleep_count = 0
    while asleep_count < 20:
        state = Path(f"/proc/self/task/{thread_id}/stat").read_text().rpartition(")")[2].split()[0]
        has_started = len(os.listdir("/proc/self/task")) >= wanted_threads
        asleep_count = asleep_count + 1 if state == "S" and has_started else 0
        time.sleep(0.001)


def release_when_asleep(thread_id, wanted_threads, output):
    wait_until_asleep(thread_id, wanted_threads)
    os.write(output, b"x")


def idle():
    pool.pool_share(note(), 0)
    has_called.set()
    done.wait()


def first(gate):
    pool.pool_share(note(), gate)


def second(gate):
    pool.pool_share(note(), gate)


gate, opener = os.pipe()
main_id = threading.get_native_id()
pool.pool_share(note(), 0)
pool.pool_hand_over(note(), 0)

# A thread that has been in the library, and has left, waits for nothing.
has_called, done = threading.Event(), threading.Event()
idler = threading.Thread(target=idle)
idler.start()
has_called.wait()
wait_until_asleep(idler.native_id, 0)
releaser = threading.Thread(target=release_when_asleep, args=(main_id, 4, opener))
releaser.start()
pool.pool_hand_over(note(), gate)
releaser.join()

answer, answerer = os.pipe()
pool.pool_submit(note(False), gate, answerer)
releaser = threading.Thread(target=release_when_asleep, args=(main_id, 4, opener))
releaser.start()
os.read(answer, 1)
releaser.join()
done.set()
idler.join()

# Two threads are in the library at once.
callers = [threading.Thread(target=call, args=(gate,)) for call in (first, second)]
for count, caller in enumerate(callers, 1):
    caller.start()
    wait_until_asleep(caller.native_id, 1 + 2 * count)
os.write(opener, b"xx")
for caller in callers:
    caller.join()
print(json.dumps(lines))
