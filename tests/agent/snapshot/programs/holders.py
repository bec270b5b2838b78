"""Keeps memory in each way that needs only the standard library, and waits for a line.

Every value, key and made-up attribute is the text of SECRET.
"""

import ctypes
import dataclasses
import functools
import gc
import os
import sys
import threading
import types

SECRET = os.environ["SECRET"]
libc = ctypes.CDLL(None)


def make():
    return [SECRET.encode() * (50_000 // len(SECRET)) for _ in range(20)]


class Service:
    def __init__(self):
        self.seen = make()


class Slotted:
    __slots__ = ("rows",)


class Cycle:
    def __init__(self):
        self.me = self
        self.data = make()


class Shared:
    common = make()


class Settings:
    pass


def enclose():
    enclosed = make()
    return lambda: enclosed


def defaulted(first, chosen=make()):  # noqa: B008
    return first, chosen


@functools.cache
def cached(key):
    return make()


def fail():
    doomed = make()
    raise ValueError(SECRET, len(doomed))


def generate():
    paused = make()
    yield len(paused)


def fill(holder):
    holder.spans = make()


def wait():
    running = make()
    print("ready", flush=True)
    sys.stdin.readline()
    return running


gc.disable()
by_key = {SECRET: {SECRET: make()}}
größe = make()
service = Service()
slotted = Slotted()
slotted.rows = make()
closure = enclose()
cached(SECRET)
generator = generate()
next(generator)
context = threading.local()
fill(context)
parsed = types.SimpleNamespace(**{SECRET: make()})
assigned = Service()
setattr(assigned, SECRET, make())
setattr(Settings, SECRET, make())
globals()[SECRET + "_global"] = make()
row = dataclasses.make_dataclass("Row", [SECRET])(make())
slotted_row = dataclasses.make_dataclass("Row", [SECRET], slots=True)(make())
try:
    fail()
except ValueError as error:
    failure = error
Cycle()
for _ in range(40):
    libc.strdup(b"x" * 50_000)
returned = wait()
