"""Runs a model through ONNX Runtime's C API, in one session for each CHOICE, and prints JSON.

The sessions share run options that shrink the arena.

Usage: ort_native.py LIBRARY MODEL CHOICE..., each one of none|default|copied|on|shared
"""

import ctypes
import hashlib
import json
import sys
from array import array
from ctypes import byref, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

PLACES = {
    "CreateEnv": 3, "CreateSession": 7, "Run": 9, "CreateSessionOptions": 10,
    "CloneSessionOptions": 12, "EnableCpuMemArena": 18,
    "CreateRunOptions": 39, "RunOptionsSetTerminate": 46, "RunOptionsUnsetTerminate": 47,
    "CreateTensorWithDataAsOrtValue": 49, "GetTensorMutableData": 51, "CreateCpuMemoryInfo": 69,
    "MemoryInfoGetType": 74, "AllocatorGetInfo": 77, "AddSessionConfigEntry": 130,
    "CreateAllocator": 131, "RunWithBinding": 133, "CreateIoBinding": 134, "BindInput": 136,
    "BindOutputToDevice": 138, "CreateAndRegisterAllocator": 144, "AddRunConfigEntry": 165,
    "RunOptionsEnableProfiling": 415, "RunOptionsDisableProfiling": 416,
}  # fmt: skip
SIDE = 256
X, Y = (byref(c_char_p(name)) for name in (b"x", b"y"))

get_base = ctypes.CDLL(sys.argv[1] or None).OrtGetApiBase
get_base.restype = ctypes.POINTER(c_void_p)
table = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), c_int)(get_base()[0])(25)


def call(name, *arguments):
    """Returns the error's message, or None."""
    status = ctypes.CFUNCTYPE(c_void_p, *[c_void_p] * len(arguments))(table[PLACES[name]])(
        *arguments
    )
    return status and ctypes.CFUNCTYPE(c_char_p, c_void_p)(table[2])(status).decode()


def do(name, *arguments):
    if error := call(name, *arguments):
        sys.exit(f"{name}: {error}")


def make(name, *arguments):
    made = c_void_p()
    do(name, *arguments, byref(made))
    return made


def make_session(choice):
    options = None if choice == "none" else make("CreateSessionOptions")
    if choice == "copied":
        options = make("CloneSessionOptions", options)
    if choice == "on":
        do("EnableCpuMemArena", options)
    if choice == "shared":
        do("CreateAndRegisterAllocator", env, cpu, None)
        do("AddSessionConfigEntry", options, b"session.use_env_allocators", b"1")
    return make("CreateSession", env, sys.argv[2].encode(), options)


def run(session):
    output = c_void_p()
    error = call("Run", session, run_options, X, byref(value), 1, Y, 1, byref(output))
    data = error or ctypes.string_at(make("GetTensorMutableData", output), 4 * SIDE * SIDE)
    return error or hashlib.sha256(data).hexdigest()


def run_bound(session):
    binding = make("CreateIoBinding", session)
    do("BindInput", binding, b"x", value)
    do("BindOutputToDevice", binding, b"y", cpu)
    return call("RunWithBinding", session, run_options, binding)


def describe(session):
    info = make("AllocatorGetInfo", make("CreateAllocator", session, cpu))
    facts = {"has_arena": make("MemoryInfoGetType", info).value == 1, "bound": run_bound(session)}
    do("RunOptionsSetTerminate", run_options)
    facts["terminated"] = run(session)
    do("RunOptionsUnsetTerminate", run_options)
    do("RunOptionsEnableProfiling", run_options, b"profile")
    facts["result"] = run(session)
    do("RunOptionsDisableProfiling", run_options)
    facts["profiles"] = len([path.unlink() for path in Path().glob("profile*")])
    return facts


env = make("CreateEnv", 4, b"test")
cpu = make("CreateCpuMemoryInfo", 1, 0)
numbers = array("f", (index % 97 / 97 for index in range(SIDE * SIDE)))
shape = (c_int64 * 2)(SIDE, SIDE)
value = make(
    "CreateTensorWithDataAsOrtValue", cpu, numbers.buffer_info()[0], 4 * len(numbers), shape, 2, 1
)
run_options = make("CreateRunOptions")
do("AddRunConfigEntry", run_options, b"memory.enable_memory_arena_shrinkage", b"cpu:0")
print(json.dumps([describe(make_session(choice)) for choice in sys.argv[3:]]))
