"""Each selector, type and constant of metal/api.h, against Apple's metal-cpp and against PyObjC,
whose tables are generated from Apple's headers. scripts/fetch-metal-bindings.sh gets both."""

import re
import runpy
import subprocess
import sys
from unittest import mock

import pytest
from checkout import ROOT

FOLDER = ROOT / "src/memory/device/metal"
API = (FOLDER / "api.h").read_text()
CONSTANTS = {name: int(value) for name, value in re.findall(r"tn_(\w+) = (\d+)", API)}
# Objective-C's encodings, as PyObjC writes them.
ENCODINGS = {
    "void": "v",
    "tn_id": "@",
    "tn_id *": "^@",
    "uint64_t": "Q",
    "uint8_t": "z",
    "tn_objc_bool": "Z",
    "void *": "^v",
    "const void *": "^v",
    "tn_ns_range": "{_NSRange=QQ}",
    "tn_mtl_size": "{MTLSize=QQQ}",
}
# metal-cpp's types, without const. Any other pointer is an object.
C_TYPES = {
    "void": "void",
    "bool": "tn_objc_bool",
    "char*": "const char *",
    "void*": "void *",
    "Error**": "tn_id *",
    "uint8_t": "uint8_t",
    "Range": "tn_ns_range",
    "Size": "tn_mtl_size",
    "uint64_t": "uint64_t",
    "UInteger": "uint64_t",
}


def read_rows():
    source = '#include "api.h"\n#define X(...) ROW __VA_ARGS__;\nTN_METAL_MESSAGES(X)'
    text = subprocess.check_output(["cc", "-E", "-P", f"-I{FOLDER}", "-"], input=source, text=True)
    rows = [
        [field.strip(' "') for field in row.split(",")] for row in re.findall("ROW (.*?);", text)
    ]
    return {name: (receiver, selector, types) for name, receiver, selector, *types in rows}


ROWS = read_rows()


@pytest.fixture(scope="module")
def bindings(build_dir):
    folder = build_dir / "metal-bindings"
    if not folder.exists():
        pytest.skip(f"Apple's bindings are missing: run scripts/fetch-metal-bindings.sh {folder}")
    return folder


@pytest.fixture(scope="module")
def metal_cpp(bindings):
    return "".join(path.read_text() for path in sorted(bindings.rglob("metal_cpp/*/*.hpp")))


@pytest.fixture(scope="module")
def pyobjc(bindings):
    objc = mock.MagicMock(arch="arm64")
    with mock.patch.dict(sys.modules, objc=objc):
        tables = runpy.run_path(str(bindings / "Metal/_metadata.py"))
    calls = objc.registerMetaDataForSelector.call_args_list
    methods = {call.args[1].decode(): call.args[2] for call in calls if call.args[0] == b"NSObject"}
    return tables | {"methods": methods}


def c_type(cpp_type, metal_cpp):
    name = re.sub(r"\bconst\b|\bclass\b|\w+::| ", "", cpp_type)
    if re.search(rf"_(?:ENUM|OPTIONS)\(NS::UInteger, {re.escape(name)}\)", metal_cpp):
        return "uint64_t"
    return C_TYPES.get(name, "tn_id" if name.endswith("*") else name)


@pytest.fixture(scope="module")
def cpp_methods(metal_cpp):
    """The types of the inline function that sends each selector, by class and selector."""
    selectors = dict(re.findall(r'_PRIVATE_DEF_SEL\((\w+),\s*"(.*?)"', metal_cpp))
    pattern = (
        r"^_\w+_INLINE (.+?) (\w+)::(\w+)(?:<.*>)?::\w+\((.*)\).*\n\{\n.*_PRIVATE_SEL\((\w+)\)"
    )
    methods = {}
    for result, space, name, parameters, key in re.findall(pattern, metal_cpp, re.M):
        receiver = "NSObject" if name == "Referencing" else space + name
        types = [each.rpartition(" ")[0] for each in parameters.split(", ") if each]
        methods[receiver, selectors.get(key)] = [result, *types]
    return methods


def test_every_row_and_constant_is_read():
    assert len(ROWS) == len(re.findall(r"^    X\(", API, re.M)) > 0
    assert len(CONSTANTS) == API.count(" = ") > 0


@pytest.mark.parametrize("name", ROWS)
def test_a_message_has_the_class_and_types_of_metal_cpp(metal_cpp, cpp_methods, name):
    receiver, selector, types = ROWS[name]
    theirs = [c_type(each, metal_cpp) for each in cpp_methods[receiver, selector]]
    assert [each.replace("const void", "void") for each in types] == theirs


@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row[0].startswith("MTL")])
def test_a_message_has_the_types_and_ownership_of_pyobjc(pyobjc, name):
    _, selector, types = ROWS[name]
    method = pyobjc["methods"][selector]
    parts = [method["retval"], *(part for _, part in sorted(method.get("arguments", {}).items()))]
    theirs = [each if isinstance(each := part["type"], str) else each.decode() for part in parts]
    # It files every protocol under NSObject, and another's `status` is signed.
    theirs = ["Q"] if name == "status" and theirs == ["q"] else theirs
    assert [ENCODINGS[each] for each in types] == theirs
    assert method["retval"].get("already_retained", False) == name.startswith("new_")


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_has_apples_value(metal_cpp, pyobjc, name):
    short_name = re.sub("^(MTL|NS)", "", name)
    value, shift = re.search(rf"\b{short_name} = (\d+)(?: << (\d+))?,", metal_cpp).groups("0")
    assert CONSTANTS[name] == int(value) << int(shift)
    if name.startswith("MTL"):
        assert f"${name}@{CONSTANTS[name]}$" in pyobjc["enums"]


def test_the_functions_take_nothing_and_give_an_owned_object(pyobjc):
    names = re.findall(r'"(MTL\w+)"', (FOLDER / "runtime.c").read_text())
    assert len(names) == 2
    for name in names:
        signature, _, details = pyobjc["functions"][name]
        assert (signature, details["retval"]["already_retained"]) == (b"@", True)


@pytest.mark.parametrize(("ours", "theirs"), [("tn_ns_range", "Range"), ("tn_mtl_size", "Size")])
def test_a_struct_has_apples_fields_in_order(metal_cpp, ours, theirs):
    fields = re.findall(r"uint64_t (\w+);", re.search(rf"struct {ours} {{(.*?)}}", API, re.S)[1])
    body = re.search(rf"^struct {theirs}\n{{(.*?)^}}", metal_cpp, re.S | re.M)[1]
    assert fields == re.findall(r"UInteger +(\w+);", body)
