"""How RegKey's programs speak: one line for each failure, and exit statuses that mean one thing."""

import os
import sys
from enum import IntEnum

import typer

from ._errors import Error, InvalidSignature


class Status(IntEnum):
    DONE = 0
    NEGATIVE = 1  # a bad signature, or a key found
    ERROR = 2
    INCONCLUSIVE = 3


def printable(text: object) -> str:
    """Escape what is not printable, so that a file's name cannot add lines or drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def note(message: str) -> None:
    """One line on standard error, which keeps standard output for results."""
    print(printable(message), file=sys.stderr)


def run(app: typer.Typer, name: str) -> int:
    """Run a program, and return its exit status."""
    try:
        status = app(prog_name=name, standalone_mode=False)
        sys.stdout.flush()
    except InvalidSignature as error:
        note(f"invalid: {error}")
        return Status.NEGATIVE
    except Error as error:
        note(f"error: {error}")
    except typer.TyperException as error:
        note(f"error: {error.format_message().rstrip('.')}. See --help.")
    except OSError as error:
        note(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python fails again as it exits
    except SystemExit:  # how typer reports that standard output was closed; its status would be 1
        note("error: standard output was closed.")
    else:
        return status or Status.DONE
    return Status.ERROR
