"""libtenure keeps to its baseline. A miniature library shows that only additions can pass."""

import re
import shutil
import subprocess
import sys

import pytest
from checkout import ROOT

SCRIPT = ROOT / "scripts/abi.py"

pytestmark = pytest.mark.skipif(not shutil.which("abidw"), reason="needs abigail-tools")

FILES = {
    "include/mini.h": """
        #define TN_VERSION "1"
        #define TN_FLAG 0x1u
        typedef enum tn_status { TN_OK, TN_FAILED } tn_status;
        typedef enum tn_policy { TN_FAST, TN_SMALL } tn_policy;
        typedef struct tn_handle tn_handle;
        typedef struct tn_pair { long first; long second; } tn_pair;
        typedef struct tn_options {
            long struct_size; tn_pair *pair; long limit; int policy;
        } tn_options;
        tn_status tn_open(const tn_options *options, tn_handle **out);
        void tn_close(tn_handle *handle);
    """,
    "private/mini.h": "struct tn_handle { int secret; };",
    "mini.c": """
        #include <mini.h>
        #include "private/mini.h"
        struct tn_handle one;
        tn_status tn_open(const tn_options *options, tn_handle **out) { *out = &one; return 0; }
        void tn_close(tn_handle *handle) { handle->secret = 0; }
    """,
    "mini.map": "MINI_1 { global: tn_*; local: *; };",
}
APPEND = ("int policy;", "int policy; long later;")


def run_script(action, folder, baseline, edits=(), flags=("-g",)):
    for old, _ in edits:
        assert any(old in text for text in FILES.values())
    for name, text in FILES.items():
        for old, new in edits:
            text = text.replace(old, new)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    build = ["cc", *flags, "-shared", "-fPIC", "-Iinclude", "-Wl,--version-script=mini.map"]
    subprocess.run([*build, "mini.c", "-o", "libmini.so"], cwd=folder, check=True)
    places = ["libmini.so", "--include", "include", "--baseline", baseline]
    command = [sys.executable, SCRIPT, action, *places]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    run_script("renew", folder, folder).check_returncode()
    return folder


def test_libtenure_keeps_everything_in_the_committed_baseline(build_dir):
    cache = (build_dir / "CMakeCache.txt").read_text()
    if re.search(r"^CMAKE_BUILD_TYPE:\w+=(Release|MinSizeRel)$", cache, re.MULTILINE):
        pytest.skip("needs a build with debug information")
    command = [sys.executable, SCRIPT, "check", build_dir / "lib/libtenure.so"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_additions_and_private_changes_pass(baseline, tmp_path):
    edits = [
        APPEND,
        ("TN_FAILED }", "TN_FAILED, TN_LATE }"),
        ("TN_SMALL }", "TN_SMALL, TN_EXACT }"),
        ('TN_VERSION "1"', 'TN_VERSION "2"\n#define TN_OTHER_FLAG 0x2u'),
        ("handle one;", "handle one; int tn_more(const tn_options *options) { return 1; }"),
        ("int secret;", "double other; char secret;"),
    ]
    result = run_script("check", tmp_path, baseline, edits)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


BREAKS = {
    "removed function": ("tn_close", [("tn_close", "tn_shut")]),
    "new parameter": ("tn_close", [("(tn_handle *handle)", "(tn_handle *handle, int now)")]),
    "symbol version": ("MINI_1", [("MINI_1", "MINI_2")]),
    "inserted member": ("limit", [("long limit;", "long early; long limit;")]),
    "member in the padding": ("squeezed", [("int policy;", "int policy; int squeezed;")]),
    "retyped member beside an appended one": ("limit", [APPEND, ("long limit", "double limit")]),
    "grown plain struct": ("third", [APPEND, ("long second;", "long second; long third;")]),
    "renamed member": ("tn_options.limit", [("long limit;", "long bound;")]),
    "renumbered enumerator": ("TN_SMALL", [("TN_FAST, TN_SMALL", "TN_SMALL, TN_FAST")]),
    "changed flag": ("TN_FLAG", [("0x1u", "0x2u")]),
}


@pytest.mark.parametrize("kind", BREAKS)
def test_a_breaking_change_fails_and_is_named(baseline, tmp_path, kind):
    name, edits = BREAKS[kind]
    result = run_script("check", tmp_path, baseline, edits)
    assert result.returncode == 1
    assert name in result.stdout, result.stdout + result.stderr


def test_a_library_without_debug_information_cannot_pass(baseline, tmp_path):
    result = run_script("check", tmp_path, baseline, flags=())
    assert result.returncode == 1
    assert "no debug information" in result.stderr
