"""Holds a source tree to the order of folders in its layers.txt.

A folder may include only itself and those listed before it, so no cycle can join two folders.
Cycles among the files of one folder are looked for separately.
"""

import argparse
import graphlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

LIST = Path("layers.txt")
MOST_FILES = 22
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)

# Every path here starts at the top of the tree.
Includes = dict[Path, list[Path]]


def read_order(top: Path) -> list[Path]:
    lines = map(str.split, (top / LIST).read_text(encoding="utf-8").splitlines())
    return [Path(words[0]) for words in lines if words and not words[0].startswith("#")]


def list_files(top: Path) -> list[Path]:
    files = (path.relative_to(top) for path in top.rglob("[!.]*") if path.is_file())
    return sorted(path for path in files if path != LIST)


def find_included(top: Path, path: Path) -> Iterator[Path]:
    """The tree's own files that `path` includes, looked up as the compiler does."""
    text = (top / path).read_text(encoding="utf-8", errors="replace")
    for mark, name in INCLUDE.findall(text):
        for folder in [path.parent, Path()] if mark == '"' else [Path()]:
            if (top / folder / name).is_file():
                yield Path(os.path.normpath(folder / name))
                break


def check_folders(order: list[Path], files: list[Path]) -> Iterator[str]:
    sizes = Counter(path.parent for path in files)
    for folder, count in sizes.items():
        if folder not in order:
            yield f"{folder}/ is not in {LIST}: list it after all that it includes"
        if count > MOST_FILES:
            yield f"{folder}/ has {count} files, and {MOST_FILES} is the most: split it by subject"
    for folder, count in Counter(order).items():
        if folder not in sizes:
            yield f"{folder}/ is in {LIST}, but has no files"
        if count > 1:
            yield f"{folder}/ is in {LIST} {count} times"


def check_order(order: list[Path], includes: Includes) -> Iterator[str]:
    ranks = {folder: rank for rank, folder in enumerate(order)}
    for path, headers in includes.items():
        for header in headers:
            if header not in includes:
                yield f"{path} includes {header}, which is outside the layers"
            elif ranks.get(header.parent, 0) > ranks.get(path.parent, len(order)):
                yield f"{path} includes {header}, which is in a later layer"


def check_cycles(includes: Includes) -> Iterator[str]:
    remaining = {path: dict.fromkeys(headers) for path, headers in includes.items()}
    while True:
        try:
            graphlib.TopologicalSorter(remaining).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        yield "a cycle of includes: " + " -> ".join(map(str, cycle))
        del remaining[cycle[0]][cycle[1]]


def find_faults(top: Path) -> list[str]:
    order, files = read_order(top), list_files(top)
    includes = {path: list(find_included(top, path)) for path in files}
    return [*check_folders(order, files), *check_order(order, includes), *check_cycles(includes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("top", type=Path, help=f"the folder that holds {LIST}, such as src")
    top = parser.parse_args().top
    try:
        faults = find_faults(top)
    except OSError as error:
        faults = [f"cannot read {error.filename}: {error.strerror}"]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
