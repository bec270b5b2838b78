"""pytest keeps the logs, warnings and output of a test until it ends, which is no leak of the test.

They are replaced by equal copies that the ledger does not list. What something else keeps too then
stays listed, and the rest is freed.
"""

import copy
import io
import logging
import sys
import warnings
from typing import Any

_RECORD_TYPES = (logging.LogRecord, warnings.WarningMessage, Warning)


def _duplicate(value: Any, depth: int = 0) -> Any:
    """Plain data and records. Anything else is the program's own, and keeps its identity."""
    kind = type(value)
    if depth > 8:
        return value
    if kind is str:
        return (value + " ")[:-1]
    if kind in (int, float):
        return value * 1 if kind is float else value + 1 - 1
    if kind in (tuple, list):
        return kind(_duplicate(each, depth + 1) for each in value)
    if kind is dict:
        return {key: _duplicate(each, depth + 1) for key, each in value.items()}
    if not issubclass(kind, _RECORD_TYPES):
        return value
    twin = kind.__new__(kind) if issubclass(kind, Warning) else copy.copy(value)
    twin.__dict__ = _duplicate(vars(value), depth + 1)
    if issubclass(kind, Warning):
        twin.args = _duplicate(value.args, depth + 1)
    return twin


def _refill(records: list[Any]) -> None:
    twins = [_duplicate(record) for record in records]
    records.clear()
    records.extend(twins)


def _is_pytests(value: object) -> bool:
    return type(value).__module__.startswith("_pytest.")


def disown() -> None:
    """Call it with the ledger muted."""
    if "_pytest" not in sys.modules:
        return
    handler: Any
    for handler in filter(_is_pytests, logging.root.handlers):
        if hasattr(handler, "records"):
            _refill(handler.records)
            text, handler.stream = handler.stream.getvalue(), io.StringIO()
            handler.stream.write(_duplicate(text))
    # catch_warnings(record=True) shows a warning by the append method of its list.
    caught = getattr(getattr(warnings, "_showwarnmsg_impl", None), "__self__", None)
    if isinstance(caught, list):
        _refill(caught)
    for stream in filter(_is_pytests, (sys.stdout, sys.stderr)):
        if isinstance(buffer := getattr(stream, "buffer", None), io.BytesIO):
            io.BytesIO.__init__(buffer, bytearray(buffer.getvalue()))
            buffer.seek(0, io.SEEK_END)
