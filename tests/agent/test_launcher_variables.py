"""The variables that turn Arrow and MKL to malloc, as stand-ins for those libraries see them."""

import sys

import pytest
from launching import run

DEFAULTS = [("ARROW_DEFAULT_MEMORY_POOL", "system"), ("MKL_DISABLE_FAST_MM", "1")]
READ = """
import ctypes, os, subprocess, sys
path, name, *values = sys.argv[1:]
os.environ.update({name: value for value in values})
for read in ctypes.CDLL(path).mkl_serv_getenv, ctypes.CDLL(None).getenv:
    read.restype = ctypes.c_char_p
    print(read(name.encode()))
print(os.environ.get(name), subprocess.run(["printenv", name], capture_output=True).stdout)
"""


def reader(build, *arguments):
    return [sys.executable, "-I", "-c", READ, build.module("pool_module"), *arguments]


@pytest.mark.parametrize(("name", "value"), [*DEFAULTS, ("MKL_OTHER", "unset")])
def test_only_the_library_sees_the_default(build, name, value):
    result = run(reader(build, name), {"LD_PRELOAD": build.preload}).check()
    assert result.output.splitlines() == [repr(value.encode()), "None", "None b''"]


@pytest.mark.parametrize("name", dict(DEFAULTS))
@pytest.mark.parametrize("value", ["", "theirs"])
def test_a_value_from_the_user_or_the_program_wins(build, name, value):
    for command, env in (reader(build, name), {name: value}), (reader(build, name, value), {}):
        output = run(build.tenure_run(*command), env).check().output
        assert output.splitlines()[:2] == [repr(value.encode())] * 2
