"""Command lines. A command is a function, and its annotations describe its arguments.

    def sign(
        file: Annotated[str, Argument("FILE", help="The message.")],
        hash: Annotated[str | None, Option("--hash", metavar="NAME", help="...")] = None,
    ) -> None:

A parameter with no default is required, and an option with no metavar is a flag. The docstring is
the help. A command returns its exit status, or None for 0.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from ._errors import Error

Command = Callable[..., int | None]


class Argument:
    """An operand, or with `many` a list of any length, such as the COMMAND... after "--"."""

    def __init__(self, metavar: str, *, help: str, many: bool = False) -> None:
        self.metavar, self.help, self.many = metavar, help, many


class Option:
    """An option takes a value for each word of `metavar`, and gives several as a tuple.

    The last use counts, unless it `repeats`: then it gives a list with all its uses.
    `variable` names one in the environment, which gives the default unless it is empty.
    """

    def __init__(
        self,
        *names: str,
        help: str,
        metavar: str = "",
        repeats: bool = False,
        variable: str | None = None,
        convert: Callable[[str], object] = str,
    ) -> None:
        self.names, self.help, self.metavar, self.repeats = names, help, metavar, repeats
        self.variable, self.convert = variable, convert

    def value_of(self, words: list[str]) -> object:
        """What one use of the option means."""
        values = []
        for word in words:
            try:
                values.append(self.convert(word))
            except ValueError:
                misuse(f"{word!r} is not a valid value for {self.names[-1]}.")
        return values[0] if len(values) == 1 else tuple(values) or True

    def in_environment(self) -> list[list[str]]:
        """The use that the option's variable stands for, if it is set."""
        word = self.variable and os.environ.get(self.variable)
        return [[word]] if word else []

    def spellings(self) -> list[str]:
        return [f"{name} {self.metavar}".rstrip() for name in self.names]

    def row(self, default: object = None) -> tuple[str, str]:
        """The option's line in the help."""
        help = self.help
        if self.metavar and default not in (None, ()):
            help += f" Default: {default}."
        if self.variable:
            help += f" Or set {self.variable}."
        return ", ".join(self.spellings()), help


HELP = Option("-h", "--help", help="Show this help.")

Uses = dict[Option, list[list[str]]]  # the values of each use of each option
Parameters = Mapping[str, Argument | Option]


def misuse(sentence: str) -> NoReturn:
    raise Error(f"{sentence} See --help.")


def no_such(kind: str, name: str, known: Iterable[str]) -> NoReturn:
    from difflib import get_close_matches

    # Without their dashes, or every long option would be close to every other.
    bare = {candidate.lstrip("-"): candidate for candidate in known}
    close = " or ".join(repr(bare[c]) for c in get_close_matches(name.lstrip("-"), bare, 2))
    misuse(f"No such {kind} {name!r}.{close and f' Did you mean {close}?'}")


def split(
    line: Iterable[str], options: Iterable[Option], *, mixed: bool = True
) -> tuple[Uses, list[str]]:
    """The options, and the operands. Unless `mixed`, the first operand ends the options.

    These are getopt's rules, with no abbreviations. argparse would guess from a word's looks, and
    so refuse `--id -x` and lose the value of `--id=--`.
    """
    named = {name: option for option in options for name in option.names}
    given: Uses = {}
    operands: list[str] = []
    words = deque(line)
    while words:
        word = words.popleft()
        if word == "--":
            break
        if word == "-" or not word.startswith("-"):
            operands.append(word)
            if mixed:
                continue
            break
        is_long = word.startswith("--")
        name, joined, value = word.partition("=") if is_long else (word[:2], word[2:], word[2:])
        option = named.get(name) or no_such("option", word.partition("=")[0], named)
        count = len(option.metavar.split())
        if joined:
            if is_long and not count:
                misuse(f"Option {name} takes no value.")
            words.appendleft(value if count else f"-{value}")  # or more short options
        if len(words) < count:
            misuse(f"Option {name} needs {'a value' if count == 1 else f'{count} values'}.")
        given.setdefault(option, []).append([words.popleft() for _ in range(count)])
    return given, [*operands, *words]


def bind(
    parameters: Parameters, defaults: Mapping[str, Any], given: Uses, operands: list[str]
) -> dict[str, object]:
    """The value of each of a command's parameters."""
    values: dict[str, object] = {}
    missing = []
    spare = len(operands) - sum(isinstance(p, Argument) and not p.many for p in parameters.values())
    rest = deque(operands)
    for name, parameter in parameters.items():
        if isinstance(parameter, Argument):
            if parameter.many:
                values[name] = [rest.popleft() for _ in range(spare)]
            elif rest:
                values[name] = rest.popleft()
            else:
                missing.append(parameter.metavar)
        elif parameter not in given and name not in defaults:
            missing.append("/".join(parameter.names))
        elif uses := given.get(parameter) or parameter.in_environment():
            each = map(parameter.value_of, uses)
            values[name] = list(each) if parameter.repeats else parameter.value_of(uses[-1])
    if missing:
        misuse(f"Missing option or operand: {', '.join(missing)}.")
    if rest:
        misuse(f"Too many operands: {' '.join(rest)}.")
    return values


def help_for(
    name: str, about: str | None, parameters: Parameters, defaults: Mapping[str, Any]
) -> str:
    from ._help import help_text, usage_of  # only now: textwrap is slow to import

    operands = [p for p in parameters.values() if isinstance(p, Argument)]
    options = {key: p for key, p in parameters.items() if isinstance(p, Option)}
    shown = [
        ("[{}]" if k in defaults else "{}").format(o.spellings()[0]) for k, o in options.items()
    ]
    usage = usage_of(
        name, [*shown, "[-h]"], [f"[{p.metavar} ...]" if p.many else p.metavar for p in operands]
    )
    tables = {
        "positional arguments": [(operand.metavar, operand.help) for operand in operands],
        "options": [*(o.row(defaults.get(key)) for key, o in options.items()), HELP.row()],
    }
    return help_text(usage, about, tables)


def invoke(command: Command, name: str, line: Iterable[str]) -> int:
    """Run a command with the arguments in `line`, and return its exit status."""
    # `inspect.signature` says the same, but takes longer to import than a command to run.
    hints = command.__annotations__
    parameters = {key: hint.__metadata__[0] for key, hint in hints.items() if key != "return"}
    defaults = dict(zip(reversed(parameters), reversed(command.__defaults__ or ()), strict=False))
    options = [option for option in parameters.values() if isinstance(option, Option)]
    given, operands = split(line, [HELP, *options])
    if HELP in given:
        print(help_for(name, command.__doc__, parameters, defaults))
        return 0
    return command(**bind(parameters, defaults, given, operands)) or 0
