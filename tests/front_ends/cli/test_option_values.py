"""Options that repeat or take two values, and a command line after "--"."""

from typing import Annotated

import pytest

from regkey import Error
from regkey._arguments import Argument, Option, invoke


def parsed(line):
    found = []

    def command(
        argv: Annotated[list[str], Argument("COMMAND", help="", many=True)],
        send: Annotated[list[str], Option("--send", metavar="TEXT", repeats=True, help="")] = (),
        pair: Annotated[tuple | None, Option("--pair", metavar="A B", convert=int, help="")] = None,
    ):
        found.extend([argv, send, pair])

    invoke(command, "command", line.split())
    return found


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("", [[], (), None]),
        (
            "--send a --send=b -- prog --send c --",
            [["prog", "--send", "c", "--"], ["a", "b"], None],
        ),
        ("--pair 1 -2 prog", [["prog"], (), (1, -2)]),
        ("--pair 1 2 --pair=3 4", [[], (), (3, 4)]),
    ],
)
def test_what_a_line_means(line, meaning):
    assert parsed(line) == meaning


def test_a_missing_second_value():
    with pytest.raises(Error, match="Option --pair needs 2 values"):
        parsed("--pair 1")
