"""Allocates in every kind of frame, and prints by size the stacks that Python itself sees."""

import asyncio
import ctypes
import json
import sys
import threading

# A call through CDLL releases the GIL.
malloc = ctypes.CDLL(None).malloc
seen = {}


def note():
    size = 1_000_000 + len(seen)
    frame, seen[size] = sys._getframe(1), []
    while frame is not None:
        name = getattr(frame.f_code, "co_qualname", "")
        seen[size].append((frame.f_code.co_filename, frame.f_lineno, name))
        frame = frame.f_back
    return size


class Model:
    def __init__(self):
        malloc(note())

    @property
    def weights(self):
        return sorted([1], key=lambda _: malloc(note()))


def generate():
    yield malloc(note())
    for _ in range(2):
        yield [malloc(note()) for _ in range(1)]


async def serve():
    await asyncio.sleep(0)
    malloc(note())


def recurse(depth):
    return recurse(depth - 1) if depth else malloc(note())


def spin():
    while not done.is_set():
        pass


done = threading.Event()
rival = threading.Thread(target=spin)
rival.start()
for _ in range(20):
    weights = Model().weights
done.set()
list(generate())
asyncio.run(serve())
recurse(500)
worker = threading.Thread(target=recurse, args=(2,))
worker.start()
worker.join()
for file, function in [("é.py", "naïve"), ("模型.py", "前向"), ("🔥\udcff</script>.py", "f")]:
    exec(compile(f"def {function}():\n  malloc(note())\n{function}()", file, "exec"))
# Each code object is likely to get the address of the one before.
for blank_lines in (1, 2, 3, 70, 5000):
    exec("\n" * blank_lines + "malloc(note())")
print(json.dumps(seen))
