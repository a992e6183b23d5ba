"""Temporary files, in which captures and test keys are kept."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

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


@contextmanager
def written_elsewhere(file: IO[bytes]) -> Iterator[None]:
    """QEMU and libcrypto do not say why a write failed. If it was for want of room, Linux will."""
    try:
        yield
    except Error:
        os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), 4096)
        raise


@contextmanager
def key_file() -> Iterator[Path]:
    with (
        room_for("a test key"),
        tempfile.NamedTemporaryFile(prefix="regkey-") as file,
        written_elsewhere(file),
    ):
        yield Path(file.name)
