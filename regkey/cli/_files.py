"""The files that commands read and write. "-" is standard input or output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from .._errors import Error
from .._native import c_path, checked, lib

STANDARD_INPUT = ("-", "/dev/stdin")
STANDARD_OUTPUT = ("-", "/dev/stdout")


@contextmanager
def reading(path: str) -> Iterator[BufferedReader]:
    try:
        with os.fdopen(os.dup(0), "rb") if path == "-" else Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}.") from None


def check_inputs(*paths: str | None) -> None:
    if sum(path in STANDARD_INPUT for path in paths) > 1:
        raise Error("only one file can come from standard input.")


def check_output(path: str, kind: int, *, inputs: tuple[str | None, ...] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would lose data."""
    if path in STANDARD_OUTPUT:
        return
    for source in inputs:
        with suppress(OSError):
            if source and Path(path).is_file() and Path(path).samefile(source):
                raise Error(f"{path} is also an input, and would be lost. Choose another name.")
    checked(lib.rk_check_output(c_path(path), kind))


def check_files(output: str, kind: int, *inputs: str | None) -> None:
    """Both checks, for a command that reads all of `inputs` and writes `output`."""
    check_inputs(*inputs)
    check_output(output, kind, inputs=inputs)


def write(path: str, kind: int, data: bytes) -> None:
    if path in STANDARD_OUTPUT:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    else:
        checked(lib.rk_write_file(c_path(path), kind, data, len(data)))
