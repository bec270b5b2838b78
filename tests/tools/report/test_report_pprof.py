"""`tenure report --pprof`, decoded by the field numbers of pprof's profile.proto."""

import gzip
import sys
from collections import defaultdict

import pytest
from reporting import HOSTILE, PROGRAMS, marked, record, report, report_json, run

PROGRAM = PROGRAMS / "spike_and_keep.py"


def decode(data):
    """Gives the values of each field of a message."""
    rest = iter(data)

    def varint(byte):
        return byte if byte < 128 else byte - 128 + (varint(next(rest)) << 7)

    fields = defaultdict(list)
    for first in rest:
        number, wire_type = divmod(varint(first), 8)
        assert wire_type in (0, 2)
        value = varint(next(rest))
        fields[number].append(bytes([next(rest) for _ in range(value)]) if wire_type else value)
    return fields


def read_samples(path):
    """Each has its values by type and unit, its frames from the leaf, and its labels."""
    profile = decode(gzip.decompress(path.read_bytes()))
    strings = [each.decode() for each in profile[6]]
    assert strings[0] == ""

    def by_id(field):
        messages = {each[1][0]: each for each in map(decode, profile[field])}
        assert len(messages) == len(profile[field])
        assert 0 not in messages
        return messages

    def text(message, field):
        return strings[sum(message[field])]

    def frame(location):
        assert location[2][0] in mappings
        (line,) = map(decode, location[4])
        function = functions[line[1][0]]
        return text(function, 4), sum(line[2]), text(function, 2)

    mappings, locations, functions = by_id(3), by_id(4), by_id(5)
    types = [(text(each, 1), text(each, 2)) for each in map(decode, profile[1])]
    return [
        (
            dict(zip(types, sample[2], strict=True)),
            [frame(locations[each]) for each in sample[1]],
            {text(each, 1): text(each, 2) for each in map(decode, sample[3])},
        )
        for sample in map(decode, profile[2])
    ]


@pytest.fixture(scope="module")
def recording(tenure, tmp_path_factory):
    path = tmp_path_factory.mktemp("pprof") / "run"
    return record(tenure, path, "env", "TENURE_KEEP=0", sys.executable, "-S", PROGRAM)


@pytest.mark.parametrize(
    ("moment", "owners", "mark"),
    [("peak", "peak_owners", "spike"), ("inuse", "end_owners", "kept")],
)
def test_a_line_holds_what_the_report_says(tenure, recording, tmp_path, moment, owners, mark):
    assert report(tenure, recording, "--pprof", tmp_path / "heap") == report(tenure, recording)
    line = marked(PROGRAM, f"# {mark}")
    own = [each for each in read_samples(tmp_path / "heap") if f":{line[1]} " in each[2]["owner"]]
    own = [each for each in own if line in [frame[:2] for frame in each[1]]]
    owner = report_json(tenure, recording)[owners][0]
    assert sum(each[0][f"{moment}_space", "bytes"] for each in own) == owner["bytes"]
    assert sum(each[0][f"{moment}_objects", "count"] for each in own) == owner["count"]
    _, frames, labels = max(own, key=lambda each: each[0][f"{moment}_space", "bytes"])
    assert frames[-1][2] == "spike_and_keep.<module>"
    assert labels["kind"] == "pool"


def test_a_name_stays_text(tenure, tmp_path):
    code = f"exec(compile('kept = bytes(9 << 20)', {HOSTILE!r}, 'exec'))"
    path = record(tenure, tmp_path / "run", sys.executable, "-S", "-c", code)
    report(tenure, path, "--pprof", tmp_path / "heap")
    files = {frame[0] for _, frames, _ in read_samples(tmp_path / "heap") for frame in frames}
    assert any("\\x1b[2J" in each for each in files)
    assert not set("".join(files)) & set("\x1b\x07\x9b\u202e")


def test_a_file_that_cannot_be_the_profile_is_named(tenure, recording):
    for target, status, message in [
        (recording, 2, "would overwrite a recording"),
        ("-", 2, "needs a file of its own"),
        ("/no/such/folder/heap", 1, "/no/such/folder"),
    ]:
        result = run(tenure, "report", recording, "--pprof", target)
        assert (result.returncode, message in result.stderr) == (status, True), result.stderr
