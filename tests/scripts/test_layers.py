"""scripts/layers.py passes a sound tree, and names each kind of fault."""

import subprocess
import sys

import pytest
from checkout import ROOT

ORDER = "# Lowest first.\n\nlow        what it is for\nlow/inner\nhigh\n"
SOUND = {
    "layers.txt": ORDER,
    "low/a.h": '#include <stdio.h>\n#include "tenure/status.h"\n',
    "low/b.h": '#include "low/a.h"\n',
    "low/inner/c.h": '#include "low/a.h"\n#include "low/b.h"\n',
    "high/d.h": '#include "low/inner/c.h"\n',
    "high/d.c": '#include "high/d.h"\n#include "low/a.h"\n',
}


@pytest.fixture
def faults(tmp_path):
    """The lines printed for the sound tree with some files added, replaced or (None) left out."""

    def check(changes):
        for name, text in (SOUND | changes).items():
            if text is not None:
                path = tmp_path / "src" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        command = [sys.executable, ROOT / "scripts/layers.py", "src"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert result.returncode == (1 if result.stderr else 0)
        return result.stderr.splitlines()

    return check


def test_a_sound_tree_passes(faults):
    assert faults({}) == []


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ('#include "high/d.h"', "high/d.h"),
        ("#include <high/d.h>", "high/d.h"),
        ('  #  include"high/d.h" /* "why" */', "high/d.h"),
        ('#include "../high/d.h"', "high/d.h"),
        ('#include "low/../high/d.h"', "high/d.h"),
        ('#include "low/inner/c.h"', "low/inner/c.h"),
        ('#include "inner/c.h"', "low/inner/c.h"),
    ],
)
def test_a_later_layer_is_caught_however_it_is_named(faults, line, header):
    found = faults({"low/a.c": f"/* A file. */\n{line}\n"})
    assert found == [f"low/a.c includes {header}, which is in a later layer"]


def test_a_file_outside_the_tree_is_caught(faults):
    found = faults({"../tests/e.h": "", "low/a.c": '#include "../../tests/e.h"\n'})
    assert found == ["low/a.c includes ../tests/e.h, which is outside the layers"]


def test_every_cycle_is_named_in_the_order_of_its_includes(faults):
    changes = {
        "low/a.h": '#include "e.h"\n',
        "low/e.h": '#include "low/b.h"\n',
        "high/d.h": '#include "high/d.h"\n',
    }
    itself, ring = sorted(faults(changes))
    assert itself == "a cycle of includes: high/d.h -> high/d.h"
    steps = ring.removeprefix("a cycle of includes: ")
    assert steps.count("->") == 3
    assert steps in "low/a.h -> low/e.h -> low/b.h -> " * 2


def test_an_unlisted_folder_is_caught_and_hides_no_other_fault(faults):
    changes = {"new/e.h": '#include "high/d.h"\n', "low/a.c": '#include "high/d.h"\n'}
    assert faults(changes | {"high/e.c": '#include "new/e.h"\n'}) == [
        "new/ is not in layers.txt: list it after all that it includes",
        "low/a.c includes high/d.h, which is in a later layer",
    ]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("gone", "gone/ is in layers.txt, but has no files"),
        ("high", "high/ is in layers.txt 2 times"),
    ],
)
def test_a_line_too_many_in_the_list_is_caught(faults, line, fault):
    assert faults({"layers.txt": ORDER + line}) == [fault]


def test_a_folder_may_have_22_files_of_any_kind_and_no_more(faults):
    assert faults({f"low/{number}.c": "" for number in range(20)} | {"low/.a.h.swp": ""}) == []
    found = faults({"low/page.js": ""})
    assert found == ["low/ has 23 files, and 22 is the most: split it by subject"]


def test_a_tree_without_a_list_does_not_pass(faults):
    assert faults({"layers.txt": None}) == ["cannot read src/layers.txt: No such file or directory"]
