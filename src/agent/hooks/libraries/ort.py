"""Lets Tenure's heap stand in for ONNX Runtime's CPU arena, unless the program chooses otherwise.

Session options start with the arena off and read back as having it on. Entries in their
configuration say so, since those follow each copy that the runtime makes. ort.c runs this while
the runtime's native module is being imported.
"""

from __future__ import annotations

import _imp
import functools
import os
import weakref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Method = Callable[..., Any]

# Two keys, because the runtime logs a warning when an entry changes.
TURNED_OFF_KEY = "tenure.cpu_arena_turned_off"
CHOSEN_KEY = "tenure.cpu_arena_chosen"
SHRINK_KEY = "memory.enable_memory_arena_shrinkage"
IS_FORCED = os.environ.get("TENURE_ORT_ARENA") == "0"


def has_entry(options: Any, key: str) -> bool:
    try:
        options.get_session_config_entry(key)
    except RuntimeError:
        return False
    return True


def heap_stands_in(options: Any) -> bool:
    return has_entry(options, TURNED_OFF_KEY) and not has_entry(options, CHOSEN_KEY)


def change_session_options(runtime: Any) -> None:
    kind = runtime.SessionOptions
    arena, add_entry = kind.enable_cpu_mem_arena, kind.add_session_config_entry
    initialize, get_default = kind.__init__, runtime.get_default_session_options

    def turn_off(options: Any) -> Any:
        if arena.fget(options):
            arena.fset(options, False)
            add_entry(options, TURNED_OFF_KEY, "1")
        return options

    def choose(options: Any, is_on: bool) -> None:
        if IS_FORCED and is_on:
            return
        arena.fset(options, is_on)
        if heap_stands_in(options):
            add_entry(options, CHOSEN_KEY, "1")

    @functools.wraps(initialize)
    def initialize_off(options: Any) -> None:
        initialize(options)
        turn_off(options)

    @functools.wraps(add_entry)
    def add_and_follow(options: Any, key: str, value: str) -> None:
        add_entry(options, key, value)
        shares = (key, value) == ("session.use_env_allocators", "1")
        if (shares or key == "session.enable_cpu_mem_arena") and heap_stands_in(options):
            choose(options, True)

    kind.__init__ = initialize_off
    kind.add_session_config_entry = add_and_follow
    kind.enable_cpu_mem_arena = property(
        lambda options: arena.fget(options) or heap_stands_in(options), choose, doc=arena.__doc__
    )
    runtime.get_default_session_options = lambda: turn_off(get_default())


def change_run_options(runtime: Any) -> None:
    """Shrinking an arena that is off is an error, so each RunOptions gets a twin that does not.

    Changing the object itself would race with its other runs, whose sessions may have an arena.
    """
    kind = runtime.RunOptions
    add_entry = kind.add_run_config_entry
    twins: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def twin_of(options: Any) -> Any:
        return twins.setdefault(options, kind())

    def on_both(change: Method) -> Method:
        @functools.wraps(change)
        def change_both(options: Any, *arguments: Any) -> None:
            change(options, *arguments)
            change(twin_of(options), *arguments)

        return change_both

    def with_twin(run: Method) -> Method:
        @functools.wraps(run)
        def run_with_twin(session: Any, *arguments: Any, **keywords: Any) -> Any:
            if any(isinstance(each, kind) for each in arguments) and (
                IS_FORCED or heap_stands_in(session.session_options)
            ):
                arguments = tuple(
                    twins.get(each, each) if isinstance(each, kind) else each for each in arguments
                )
            return run(session, *arguments, **keywords)

        return run_with_twin

    # Only a program that shrinks pays for this on each run.
    @functools.lru_cache(None)
    def use_twins() -> None:
        for name, run in list(vars(runtime.InferenceSession).items()):
            if name.startswith("run"):
                setattr(runtime.InferenceSession, name, with_twin(run))

    @functools.wraps(add_entry)
    def add_to_both(options: Any, key: str, value: str) -> None:
        add_entry(options, key, value)
        if key == SHRINK_KEY:
            value = ";".join(each for each in value.split(";") if each not in ("cpu", "cpu:0"))
            use_twins()
        add_entry(twin_of(options), key, value)

    for name, member in list(vars(kind).items()):
        if isinstance(member, property) and member.fset is not None:
            setattr(kind, name, member.setter(on_both(member.fset)))
        elif name.startswith("add_"):
            setattr(kind, name, on_both(member))
    kind.add_run_config_entry = add_to_both


def change_once_executed() -> None:
    execute = _imp.exec_dynamic

    def execute_and_change(mod: Any) -> int:
        result = execute(mod)
        if mod.__name__.endswith("onnxruntime_pybind11_state"):
            _imp.exec_dynamic = execute
            # Releases without this are too old to change.
            if hasattr(mod.RunOptions, "add_run_config_entry"):
                change_session_options(mod)
                change_run_options(mod)
        return result

    _imp.exec_dynamic = execute_and_change


change_once_executed()
