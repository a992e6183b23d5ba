"""Temporary files, in which captures and test keys are kept."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import Error

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def room_for(what: str) -> Iterator[None]:
    """Turn a failure for want of temporary space into an `Error` that says so."""
    try:
        place = tempfile.gettempdir()
    except FileNotFoundError as error:  # it could write in none
        raise Error(f"cannot keep {what}: {error.strerror}. Set TMPDIR to one with room.") from None
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise Error(
            f"cannot keep {what} in {place}: {error.strerror}. "
            "Free some space there, or set TMPDIR to a directory with more."
        ) from None
