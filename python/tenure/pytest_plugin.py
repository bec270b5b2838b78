"""The `no_leaks` fixture. pytest finds it by itself once Tenure is installed."""

from collections.abc import Callable

import pytest

from tenure._leaks import finding_leaks
from tenure._leaks.groups import Group, add_up, describe, drop_little

_MOST_RUNS = 10


def _repeat(run: Callable[[], None], first: list[Group]) -> str | None:
    """The failure, if the first run's gain is a leak. A cache gains ever less, then nothing."""
    earlier = first
    for _ in range(_MOST_RUNS - 1):
        try:
            with finding_leaks() as kept:
                run()
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            if not drop_little(earlier, allows_first_use=True):
                return None
            return (
                f"{describe(earlier)}\nThe test was run again, to tell a leak from a cache that "
                f"fills once, but that raised {error!r}. Fill any such cache in a fixture."
            )
        if not kept:
            return None
        if add_up(kept) > 0.9 * add_up(earlier):
            break
        earlier = kept
    return f"{describe(kept)}\nThat is from a repeated run of the test, so it is not a first use."


def _check(run: Callable[[], None], item: pytest.Item) -> None:
    __tracebackhide__ = True
    with finding_leaks() as first:
        run()
    if not first:
        return
    report = describe(first)
    failure = report if any(group.is_array for group in first) else _repeat(run, first)
    if failure is not None:
        pytest.fail(failure, pytrace=False)
    item.add_report_section("call", "no_leaks", f"{report}\nThat was taken for a cache.")


@pytest.fixture
def no_leaks(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Fails the test if memory that it allocates is still live when it returns."""
    # Only the call is checked, so other fixtures may keep what they make, and a leak is a failure
    # of the test and not an error in its teardown.
    run = request.node.runtest
    monkeypatch.setattr(request.node, "runtest", lambda: _check(run, request.node))
