"""The error for a temporary file that cannot be made or filled."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from ..._errors import Error


@contextmanager
def using_tmpdir(failure: str) -> Iterator[None]:
    """Turns an `OSError` into an `Error` that begins with `failure`, as in "cannot copy x"."""
    try:
        yield
    except OSError as error:
        folder = tempfile.tempdir or "a temporary folder"  # unset if no folder can be written
        raise Error(
            f"{failure} to {folder}: {error.strerror}. TMPDIR chooses another place."
        ) from None
