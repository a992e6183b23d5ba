"""The entry point. It imports nothing until it can report a failure: Python's status would be 1."""

import os
import sys


def program() -> int:
    from ._app import run

    return run(sys.argv[1:])


def main() -> None:
    try:
        from .._console import guarded
        from ._advice import line_for
    except Exception as failure:
        try:
            os.write(2, f"error: cannot start: {failure!a}.\n".encode())
        finally:
            os._exit(2)
    sys.exit(guarded(program, line_for))
