"""The `no_leaks` fixture. pytest finds it by itself once Tenure is installed."""

import functools
import inspect
import unittest
from collections.abc import Callable
from typing import Any

import pytest

from tenure._leaks import explain, finding_leaks


def _checking(run: Callable[..., object]) -> Callable[..., None]:
    @functools.wraps(run)
    def run_and_check(*arguments: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        with finding_leaks() as leaks:
            run(*arguments, **keywords)
        if leaks:
            pytest.fail(explain(leaks, "in a fixture"), pytrace=False)

    return run_and_check


@pytest.fixture
def no_leaks(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Fails the test if memory that it allocates is still live when it returns."""
    # Only the call is checked, so other fixtures may keep what they make, and a leak is a failure
    # of the test and not an error in its teardown. For a TestCase, `runtest` includes `setUp`.
    item = request.node
    is_case = isinstance(request.instance, unittest.TestCase)
    name = "obj" if is_case and not inspect.iscoroutinefunction(item.obj) else "runtest"
    monkeypatch.setattr(item, name, _checking(getattr(item, name)))
