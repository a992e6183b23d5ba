"""A family is one description, and nothing else under regkey/ tells families apart."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import regkey
from regkey._algorithms import ALGORITHMS
from regkey._families import FAMILIES

MODULES = {
    "adapter": "regkey._cryptography",
    "secrets": "regkey.forensics.search.known",
    "equations": "regkey.forensics.keys.schemes",
    "test_key": "regkey.bench._test_key",
    "exercise": "regkey.bench._recorder",
    "peers": "regkey.bench._peers",
}


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_the_code_that_a_family_names_exists(family):
    assert family in {row.family for row in ALGORITHMS.values()}
    for field, module in MODULES.items():
        if name := getattr(family, field):
            assert callable(getattr(import_module(module), name))
    assert family.peers or ALGORITHMS[family.stand_in[0]].family.peers


def names_compared(source):
    tests = (n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Compare | ast.MatchValue))
    values = {n.value for test in tests for n in ast.walk(test) if isinstance(n, ast.Constant)}
    return values & {*FAMILIES, *ALGORITHMS}


def test_no_file_asks_which_family_it_has():
    assert names_compared("a in ('rsa', 'other') or b == 'ecdh-p256'") == {"rsa", "ecdh-p256"}
    files = Path(regkey.__file__).parent.rglob("*.py")
    assert [file for file in files if names_compared(file.read_text())] == []
