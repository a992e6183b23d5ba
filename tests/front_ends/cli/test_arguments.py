"""How a command line is read, and what its help and its errors say."""

from typing import Annotated

import pytest

from regkey import Error
from regkey._arguments import Argument, Option, invoke
from regkey.cli._app import REGKEY, Group, run
from regkey.cli._vaults import whole


def parsed(line):
    found = []

    def command(
        files: Annotated[list[str], Argument("FILE", help="", many=True)],
        output: Annotated[str, Option("-o", "--output", metavar="X", help="", variable="OUT")] = "",
        cost: Annotated[int, Option("--cost", metavar="N", help="", convert=int)] = 17,
        force: Annotated[bool, Option("--force", help="")] = False,
    ):
        found.extend([*files, output, cost, force])

    assert invoke(command, "command", line.split()) == 0
    return found


@pytest.fixture(autouse=True)
def _empty_variable(monkeypatch):
    monkeypatch.setenv("OUT", "")


@pytest.mark.parametrize("value", ["x", "-", "-x", "--", "--force", "--help", "=x", "a=b", "@x"])
@pytest.mark.parametrize("form", ["-o {}", "-o{}", "--output {}", "--output={}", "-o old -o {}"])
def test_a_value_is_taken_as_it_is(form, value):
    assert parsed(form.format(value)) == [value, 17, False]


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("--force a -o x - --cost 8", ["a", "-", "x", 8, True]),
        ("a -- -o -- --help", ["a", "-o", "--", "--help", "", 17, False]),
        ("--output= a", ["a", "", 17, False]),
        ("--cost x --cost -8 --force --force", ["", -8, True]),
    ],
)
def test_options_and_operands_mix(line, meaning):
    assert parsed(line) == meaning


def test_a_whole_number_may_have_a_fraction_of_zeros():
    assert [whole(number) for number in ("8", "10.0", " 20.00 ")] == [8, 10, 20]
    with pytest.raises(ValueError, match="8.5"):
        whole("8.5")


def test_a_variable_gives_the_default(monkeypatch):
    monkeypatch.setenv("OUT", "-e")
    assert [parsed(line)[0] for line in ("", "-o x", "--output=")] == ["-e", "x", ""]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sgin", "No such command 'sgin'. Did you mean 'sign'?"),
        ("attest qoute", "No such command 'qoute'. Did you mean 'quote'?"),
        ("xyzzy", "No such command 'xyzzy'."),
        ("kmod", "Missing command. Choose from: install, remove, export."),
        ("sign --prehash", "No such option '--prehash'. Did you mean '--prehashed' or '--hash'?"),
        ("status -vault=x", "No such option '-vault'. Did you mean '--vault'?"),
        ("--vault x status", "No such option '--vault'."),
        ("sign -k key", "Missing option or operand: FILE, -o/--output."),
        ("keygen -o", "Option -o needs a value."),
        ("keygen --force=no", "Option --force takes no value."),
        ("init --kdf-cost x", "'x' is not a valid value for --kdf-cost."),
        ("pubkey a b", "Too many operands: b."),
    ],
)
def test_a_usage_error(line, cause):
    with pytest.raises(Error) as caught:
        run(line.split())
    assert str(caught.value) == f"{cause} See --help."


def lines_of(group):
    yield []
    for word, member in group.members.items():
        rests = lines_of(member) if isinstance(member, Group) else [[]]
        yield from ([word, *rest] for rest in rests)


@pytest.mark.parametrize("line", list(lines_of(REGKEY)), ids=" ".join)
def test_help_fits_80_columns(capsys, line):
    assert run([*line, "--help"]) == 0
    help = capsys.readouterr().out
    assert help.startswith(" ".join(["usage: regkey", *line]))
    assert [row for row in help.splitlines() if len(row) > 80 or row.endswith("-")] == []


@pytest.mark.parametrize(
    ("line", "start"),
    [([], "usage: regkey"), (["-hh"], "usage: regkey"), (["--version"], "regkey 0.")],
)
def test_without_a_command(capsys, line, start):
    assert run(line) == 0
    assert capsys.readouterr().out.startswith(start)
