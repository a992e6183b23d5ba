"""Lets a signal stop libregkey while it waits for the helper, and before it changes a file.

Python runs a signal's handler only between bytecodes. So the library calls back now and then, and
fails if that raises. `checked` then raises the handler's exception in place of the failure.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._cffi import ffi, lib


class State(threading.local):
    checks: tuple[Callable[[], None], ...] = ()  # one for each `stoppable` that is open
    raised: BaseException | None = None


state = State()


def keep(kind: object, exception: BaseException, traceback: object) -> None:
    state.raised = exception


def should_stop() -> bool:
    for check in state.checks:
        check()
    return False


ffi.def_extern(error=True, onerror=keep)(should_stop)


@contextmanager
def stoppable(check: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Within it, this thread's calls stop when a signal's handler raises, or when `check` does."""
    outer = state.checks
    try:
        state.checks = (*outer, check)
        lib.rk_stop_when(lib.should_stop)
        yield
    finally:
        state.checks = outer
        if not outer:
            lib.rk_stop_when(ffi.NULL)


def raise_if_stopped() -> None:
    """Raise what made the last call stop, if anything did."""
    exception, state.raised = state.raised, None
    if exception:
        raise exception
