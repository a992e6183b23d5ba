"""The paths and bytes that callers pass, checked and made ready for C. It loads no library."""

import os
from typing import Any

from ._errors import Error

Handle = Any  # a cffi pointer
Bytes = bytes | bytearray | memoryview
FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def c_path(path: FilePath) -> bytes:
    """A path or a name as C takes it."""
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise Error(f"a name cannot hold a NUL character: {os.fspath(path)!r}.")
    return encoded


def view_of(data: Bytes, what: str) -> memoryview:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(f"the {what} must be bytes, not {type(data).__name__}") from None
    return view if view.c_contiguous else memoryview(view.tobytes())


def as_bytes(data: Bytes, what: str) -> bytes:
    return view_of(data, what).tobytes()
