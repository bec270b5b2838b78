"""The half of `tenure plan MODEL.onnx` that needs the onnx package. Only that command runs it.

usage: import_model.py TABLE_FD NOTES_FD MODEL [NAME=SIZE...]

TABLE_FD gets the planner's CSV. NOTES_FD gets lines: the weights' bytes, the number of steps, each
step's name, and each row's type. After a failure its first line is the message.
src/tools/plan/onnx.c reads both, and knows the exit statuses.
"""

import csv
import importlib.util
import shlex
import sys
from pathlib import Path
from typing import TextIO

BAD_MODEL = 10
BAD_DIMENSION = 11
NO_ONNX = 12


def import_model(path: Path, bindings: list[str], table: TextIO, notes: TextIO) -> int:
    from tenure_onnx.dimensions import DimensionError
    from tenure_onnx.model import trace_model
    from tenure_onnx.tensors import ModelError
    from tenure_onnx.timeline import one_line

    try:
        timeline = trace_model(path, bindings)
    except ModelError as error:
        print(one_line(str(error)), file=notes)
        return BAD_DIMENSION if isinstance(error, DimensionError) else BAD_MODEL
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(timeline.rows())
    print(sum(weight.size_bytes for weight in timeline.weights), file=notes)
    print(len(timeline.steps), *timeline.steps, sep="\n", file=notes)
    notes.writelines(f"{storage.type_name}\n" for storage in timeline.arena())
    return 0


def main() -> int:
    table_descriptor, notes_descriptor, path, *bindings = sys.argv[1:]
    with (
        open(int(table_descriptor), "w", encoding="utf-8", newline="") as table,
        open(int(notes_descriptor), "w", encoding="utf-8", errors="backslashreplace") as notes,
    ):
        # A folder that merely has the name, as model repositories often do, has no origin.
        found = importlib.util.find_spec("onnx")
        if found is None or found.origin is None:
            print(shlex.quote(sys.executable), file=notes)
            return NO_ONNX
        # Another Python may have been tried first.
        notes.seek(0)
        notes.truncate()
        return import_model(Path(path), bindings, table, notes)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
