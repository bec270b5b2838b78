"""What `tenure plan` reads and writes."""

import csv
import io
import json
import os
import resource
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from checkout import ROOT

TABLE = "id,lower,upper,size\na,0,3,4096\nb,2,9,1024\nc,3,9,4096\n"
HEADER = "id,lower,upper,size"


def planned(plan, contents):
    result = plan(contents, "in.csv", "--output", "-")
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace("\n", "\r\n"),
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", " , "),
        "".join('"' + line.replace(",", '","') + '"\n' for line in TABLE.splitlines()),
        TABLE.replace(HEADER, "ID,Lower,UPPER,Size"),
        TABLE.replace("\n", "\n\n,,,\n"),
        "Buffers of one event\n\n" + TABLE,
        "size,note,buffer_id,start,end\n4096,x,a,0,2\n1024,,b,2,8\n4096,,c,3,8",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_plan(plan, saved):
    assert planned(plan, saved) == planned(plan, TABLE)


def test_optional_columns_are_obeyed_and_echoed(plan):
    output = planned(
        plan,
        "id,begin,end,size,offset,gaps,hint,alignment,in_place\n"
        "pinned,0,9,8,0,6-7@0:2 2-3,-1,,\n"
        "in_gap,2,3,8,,,5,,\n"
        "output,7,7,4,,,,4,input\n"
        "input,6,7,4,,,,,\n",
    )
    assert output == (
        "id,lower,upper,size,alignment,hint,gaps,in_place,offset\n"
        "pinned,0,10,8,1,-1,2-4 6-8@0:2,,0\n"
        "in_gap,2,4,8,1,5,,,0\n"
        "output,7,8,4,4,-1,,input,4\n"
        "input,6,8,4,1,-1,,,4\n"
    )
    assert planned(plan, output) == output


def test_steps_may_be_negative(plan, tmp_path):
    table = (
        f"{HEADER},gaps,offset\n"
        f"weights,{-(2**63)},{2**63 - 1},8,'-9--7 -1-2,0\n"
        "early,-9,-7,8,,0\n"
        "middle,-7,1,4,,8\n"
    )
    assert planned(plan, table.replace(",,0", ",,").replace(",,8", ",,")) == table
    assert planned(plan, table.replace("'", "")) == table
    assert json.loads(plan(table, "in.csv", "--json", "--svg", "out.svg").stdout)["peak_step"] == -7
    picture = (tmp_path / "out.svg").read_text()
    assert "steps [-7, 1)" in picture
    assert f">{-(2**63)}</text>" in picture
    assert planned(plan, "id,lower,end,size\na,-1,-1,8\n") == f"{HEADER},offset\na,-1,0,8,0\n"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (TABLE + "d,0,3,-4\n", "line 5: size '-4' is negative"),
        (TABLE + "d,5,3,4\n", "line 5 (id 'd'): reversed lifetime"),
        (TABLE + "d,5,-3,4\n", "line 5 (id 'd'): reversed lifetime: upper -3 is before lower 5"),
        (TABLE + "d,-0.5,3,4\n", "line 5: lower '-0.5' is not a whole number"),
        (TABLE + f"d,0,{2**63},4\n", "line 5: upper '9223372036854775808' is too large"),
        (
            f"{HEADER},offset\na,-5,3,8,0\nb,-2,5,8,4\n",
            "line 3 (id 'b'): its pin clashes with line 2 (id 'a'): both hold byte 4 at step -2",
        ),
        (TABLE + "\nb,0,3,4\n", "line 6: id 'b' is a duplicate: line 3"),
        (TABLE + f"d,0,3,{2**62}\n", "line 5 (id 'd'): the sum of the sizes overflows"),
        (TABLE + f"d,0,3,{2**64}\n", "line 5: size '18446744073709551616' is too large"),
        (TABLE + "Total,5,21,9216\n", "line 5: id 'Total' sums the sizes above it"),
        (TABLE + ",0,3,4\n", "line 5: id '' is empty"),
        (
            f"{HEADER},offset\na,0,3,8,0\nb,2,5,8,4\n",
            "line 3 (id 'b'): its pin clashes with line 2 (id 'a')",
        ),
        (f"{HEADER},gaps\na,0,9,8,3-\n", "line 2: gaps '3-' is malformed"),
        (f"{HEADER},gaps\na,0,9,8,3-10\n", "line 2 (id 'a'): the gap 3-10 is outside"),
        (f"{HEADER},in_place\na,0,9,8,z\n", "line 2: in_place 'z' is not the id of any row"),
        (f"{HEADER},end\na,0,9,8,8\n", "line 1: the header has both 'upper' and 'end'"),
        ("id,lower,size\na,0,8\n", "line 1: the header has no column 'upper'"),
        ("id,lower,end,size\na,5,4,8\n", "line 2: end '4' is before the start"),
        ("event,id,bytes\nfree,1,8\n", "line 2: free of unknown id 1"),
        ("", "the file is empty"),
    ],
)
def test_bad_input_names_its_line_and_leaves_the_output_alone(plan, tmp_path, contents, message):
    (tmp_path / "out.csv").write_text("precious")
    result = plan(contents, "in.csv", "--output", "out.csv", "--svg", "out.svg")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"tenure plan: in.csv: {message}" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_ids_stay_text(plan, tmp_path):
    ids = ['a,"b"', "<script>&", "=1+1", "two\nlines", "\x1b[31m\uffff", "-7", "näme"]
    table = io.StringIO()
    csv.writer(table).writerows([HEADER.split(","), *([name, 0, 1, 8] for name in ids)])
    output = planned(plan, table.getvalue())
    assert [row["id"] for row in csv.DictReader(io.StringIO(output))] == [
        "'=1+1" if name == "=1+1" else name for name in ids
    ]
    assert planned(plan, output) == output

    assert plan(output.encode() + b"\xff,1,2,8,0\n", "in.csv", "--svg", "out.svg").returncode == 0
    titles = ElementTree.parse(tmp_path / "out.svg").findall(".//{*}title")
    assert len(titles) == len(ids) + 1
    assert titles[1].text.startswith("<script>&: 8 B at ")
    assert titles[2].text.startswith("=1+1: ")


def table_of(*rows):
    table = io.StringIO()
    csv.writer(table).writerows(rows)
    return table.getvalue()


@pytest.mark.parametrize(
    "formula", ["=A1", "+A1", "-A1+B1", "@A1", "-1+1", "\uff1dA1", "\uff0bA1", "-x;=A1"]
)
def test_no_cell_is_a_formula_and_each_reads_back_unchanged(plan, tmp_path, formula):
    header = [*HEADER.split(","), "hint", "in_place"]
    table = table_of(header, [formula, 0, 2, 8, formula, ""], ["b", 1, 3, 8, "", formula])
    output = planned(plan, table)
    first, second = csv.DictReader(io.StringIO(output))
    assert [first["id"], first["hint"], second["in_place"]] == ["'" + formula] * 3
    assert planned(plan, output) == output
    plan(output, "in.csv", "--svg", "out.svg")
    assert ElementTree.parse(tmp_path / "out.svg").find(".//{*}title").text.startswith(formula)


def test_a_formula_after_a_semicolon_is_inside_quotes(plan):
    assert '\n"a;b;=A1",' in planned(plan, f"{HEADER}\na;b;=A1,0,1,8\n")


def test_ids_that_differ_by_an_apostrophe_stay_apart(plan):
    """Version 0.1 wrote such a table."""
    output = planned(plan, f"{HEADER},offset\n'+A1,0,1,8,0\n+A1,0,1,8,8\n'=A1,0,1,8,16\n")
    assert output == f"{HEADER},offset\n''+A1,0,1,8,0\n'+A1,0,1,8,8\n'=A1,0,1,8,16\n"
    assert planned(plan, output) == output


def test_a_hint_is_copied_whatever_it_says(plan):
    hints = ["keep, near the input", "1.5", "-5", "4,096", "12", "007", "0x10", "1e3", "-01"]
    rows = ([row, 0, 1, 8, hint] for row, hint in enumerate(hints))
    output = planned(plan, table_of([*HEADER.split(","), "hint"], *rows))
    assert [row["hint"] for row in csv.DictReader(io.StringIO(output))] == hints


@pytest.mark.parametrize("path", ["-", "/dev/stderr"])
def test_a_table_on_a_terminal_is_escaped(tenure, path):
    screen, terminal = os.openpty()
    subprocess.run(
        [tenure, "plan", "-", "--output", path],
        input=f"{HEADER},hint\n\x1b[2J\u202e,0,1,8,".encode() + b"\x9b\n",
        stdout=terminal if path == "-" else subprocess.DEVNULL,
        stderr=terminal,
        check=True,
    )
    shown = b""
    while b",0\r\n" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert rb"\x1b[2J\u202e,0,1,8,\x9b,0" in shown


def test_an_error_shows_text_that_would_act_on_a_terminal(plan):
    row = "\u202e".encode() + b"\xff,0,1,8\n"
    result = plan(HEADER.encode() + b"\n" + 2 * row, "in.csv")
    assert r"id '\u202e\xff' is a duplicate" in result.stderr
    assert r"\u202e.csv: cannot open" in plan("", "\u202e.csv").stderr


def test_the_picture_is_time_by_address(plan, tmp_path):
    plan(f"{HEADER},offset\nlow,10,20,30,0\nhigh,15,20,10,30\n", "in.csv", "--svg", "out.svg")
    paths = ElementTree.parse(tmp_path / "out.svg").findall(".//{*}path[@class]")
    assert [path.get("d") for path in paths] == [
        "M80.000 190.000h1100.000v450.000h-1100.000z",
        "M630.000 40.000h550.000v150.000h-550.000z",
    ]


def test_a_trace_is_planned_from_a_pipe(plan):
    trace = "time_us,event,id,bytes\n1,alloc,7,30\n2,alloc,8,10\n3,free,7,30\n4,alloc,7,20\n"
    result = plan("", "-", "--output", "-", input=trace)
    assert [line.rsplit(",", 1)[0] for line in result.stdout.splitlines()] == [
        HEADER,
        "7,0,2,30",
        "8,1,4,10",
        "7#2,3,4,20",
    ]
    assert "(40 bytes), 1.0000x" in result.stderr


def test_a_real_trace_reaches_its_peak_of_live_bytes(plan):
    trace = ROOT / "bench" / "traces" / "bert-serve.csv"
    assert json.loads(plan("", trace, "--json").stdout)["arena_bytes"] == 345_625_921


def test_a_recording_is_planned(plan, tenure, build_dir, tmp_path):
    if not (build_dir / "lib" / "libtenure-preload.so").exists():
        pytest.skip("a sanitized build has no interposer to record with")
    program = "for _ in range(5): a = bytearray(8 << 20)"
    recording = tmp_path / "run.tenure"
    command = [tenure, "run", "--record", recording, "--", sys.executable, "-c", program]
    subprocess.run(command, check=True, capture_output=True)
    summary = json.loads(plan("", recording, "--json", "--capacity", "20M").stdout)
    assert summary["buffer_count"] >= 5
    assert 16 << 20 <= summary["arena_bytes"] <= 20 << 20


def test_an_output_keeps_its_link_and_mode(plan, tmp_path):
    target = tmp_path / "target.csv"
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "link.csv").symlink_to(target)
    assert plan(TABLE, "in.csv", "--output", "link.csv").returncode == 0
    assert target.read_text() == planned(plan, TABLE)
    assert target.stat().st_mode & 0o777 == 0o640


def test_an_output_follows_a_link_to_a_file_that_is_not_there_yet(plan, tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "latest.csv").symlink_to("today.csv")
    assert plan(TABLE, "in.csv", "--output", "plans/latest.csv").returncode == 0
    assert (tmp_path / "plans" / "today.csv").read_text() == planned(plan, TABLE)


def test_an_output_to_an_open_descriptor_keeps_what_the_file_had(plan, tmp_path):
    with open(tmp_path / "log", "a") as log:
        print("earlier", file=log, flush=True)
        plan(TABLE, "in.csv", "--output", f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
    assert (tmp_path / "log").read_text() == "earlier\n" + planned(plan, TABLE)


def test_an_output_past_the_size_limit_leaves_the_earlier_file_and_no_draft(plan, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

    (tmp_path / "out.csv").write_text("precious")
    result = plan(TABLE, "in.csv", "--output", "out.csv", preexec_fn=limit)
    assert "cannot write out.csv: File too large" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


@pytest.mark.parametrize("svg", ["missing/out.svg", "/dev/full", "."])
def test_one_output_that_fails_leaves_the_other_alone(plan, tmp_path, svg):
    (tmp_path / "out.csv").write_text("precious")
    result = plan(TABLE, "in.csv", "--output", "out.csv", "--svg", svg)
    assert result.returncode == 1
    assert f"cannot write {svg}: " in result.stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
