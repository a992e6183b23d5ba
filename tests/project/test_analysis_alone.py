"""The analysis never loads libregkey, and an installation without the signer says what it lacks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regkey
from regkey.cli._app import ANALYSIS, REGKEY
from tests import ROOT

WHY = "install it again on x86-64 Linux without REGKEY_SIGNER=0."

SCANS = """
import sys
from pathlib import Path

import regkey.experiment
from regkey.cli._app import run

key = regkey.experiment.KnownKey.generate("ecdsa-p256")
key.save("key.pem")
Path("dump").write_bytes(bytes(range(256)) * 16)
assert run(["scan", "dump", "--trust-dump", "--key", "key.pem"]) == 0
assert run(["scan", "dump", "--trust-dump", "--public-key", sys.argv[1]]) == 0
assert run(["scan", "dump", "--trust-dump", "--public-key", sys.argv[1], "-a", "ecdsa-p256"]) == 0
"""
MAPS = "print(Path('/proc/self/maps').read_text())"
KEY_FILE = ROOT / "tests/samples/sealed-v1.pem"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.mark.slow
@pytest.mark.signer
def test_a_process_that_only_analyses_never_loads_libregkey():
    result = python("-c", f"{SCANS}{MAPS}\nprint('CONTROL')\nregkey.Vault\n{MAPS}", KEY_FILE)
    assert result.returncode == 0, result.stderr
    analysing, signing = result.stdout.split("CONTROL")
    assert "forensics/_cffi" in analysing
    assert "libregkey" not in analysing
    assert "libregkey" in signing


@pytest.fixture(scope="module")
def without_signer(tmp_path_factory):
    """Runs Python on a copy of the package that has only what REGKEY_SIGNER=0 builds."""
    site = tmp_path_factory.mktemp("site")
    package = shutil.copytree(
        Path(regkey.__file__).parent, site / "regkey", ignore=shutil.ignore_patterns("_lib")
    )
    for module in *package.glob("_cffi*"), *package.glob("bench/_cffi*"):
        module.unlink()
    # An editable installation's finder would supply the missing modules from the tree.
    (site / "sitecustomize.py").write_text(
        "import sys\nsys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in repr(f)]\n"
    )
    return lambda *arguments: python(*arguments, env=os.environ | {"PYTHONPATH": str(site)})


@pytest.mark.slow
def test_the_analysis_works_without_the_signer(without_signer):
    result = without_signer("-c", f"{SCANS}assert not hasattr(regkey, '_cffi')", KEY_FILE)
    assert result.returncode == 0, result.stderr
    assert without_signer("-m", "regkey", "--version").stdout.startswith("regkey ")
    text = " ".join(without_signer("-m", "regkey", "--help").stdout.split())
    assert "scan Search a memory dump" in text
    assert "Missing are init, passwd," in text
    assert WHY in text


def test_each_of_the_signers_commands_says_why_it_is_missing(without_signer):
    words = sorted(set(REGKEY.members) - ANALYSIS)
    program = """
import sys
from regkey._console import guarded
from regkey.cli._app import run
sys.exit({guarded(lambda: run([word])) for word in sys.argv[1:]} != {2})
"""
    result = without_signer("-c", program, *words)
    assert result.returncode == 0
    assert [line.endswith(WHY) for line in result.stderr.splitlines()] == [True] * len(words)
    result = without_signer("-m", "regkey.bench")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert WHY in result.stderr


@pytest.mark.slow
def test_each_of_the_signers_names_says_why_it_is_missing(without_signer):
    names = "Vault", "PrivateKey", "PublicKey", "load_public_key", "rewrap"
    imports = [f"from regkey import {name}" for name in names]
    imports += ["from regkey.lab import Guest; Guest()"]
    imports += "import regkey.attest", "import regkey.bench.tables"
    program = """
import inspect, sys, regkey
assert "Unsupported" in dict(inspect.getmembers(regkey))
for line in sys.argv[1:]:
    try:
        exec(line)
    except regkey.Unsupported as error:
        print(error)
"""
    result = without_signer("-c", program, *imports)
    assert result.stderr == ""
    assert [line.endswith(WHY) for line in result.stdout.splitlines()] == [True] * len(imports)
