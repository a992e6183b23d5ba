"""`regkey sign` starts quickly, because it imports little."""

import os
import subprocess
import sys
from pathlib import Path
from pkgutil import iter_modules

import pytest

import regkey

COMMAND = "from regkey.cli._main import main; main()"
SIGN = "sign", "-k", "key.pem", "message", "-o", "sig"
VERIFY = "verify", "-p", "key.pem", "-s", "sig", "message"
# Each of these costs milliseconds to import, as does any module that imports one of them.
SLOW_IN_THE_STANDARD_LIBRARY = {"ctypes", "inspect", "logging", "pathlib", "shutil", "subprocess"}


def loaded_by(code, *arguments):
    """The modules that `code` imports. -S keeps out those of an editable installation's hook."""
    script = f"import sys\ntry: {code}\nfinally: print(*sys.modules)"
    path = os.pathsep.join([str(Path(regkey.__file__).parent.parent), *sys.path])
    command = [sys.executable, "-S", "-c", script, *arguments]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)
    return set(output.splitlines()[-1].split())


@pytest.fixture(autouse=True)
def key(cli, vault):
    vault.generate().save("key.pem")


def needless(modules):
    """Other distributions, RegKey's subpackages but for `cli`, and the slow standard modules."""
    ours = {f"regkey.{found.name}" for found in iter_modules(regkey.__path__) if found.ispkg}
    tops = {name.partition(".")[0] for name in modules}
    others = tops - sys.stdlib_module_names - {"__main__", "regkey", "_cffi_backend"}
    return others | modules & (ours - {"regkey.cli"} | SLOW_IN_THE_STANDARD_LIBRARY)


def test_signing_and_verifying_import_nothing_needless():
    assert not needless(loaded_by("from regkey import *"))
    for line in SIGN, VERIFY:
        assert not needless(loaded_by(COMMAND, *line))
    control = loaded_by("import regkey.forensics, rich, tempfile")
    assert needless(control) >= {"regkey.forensics", "rich", "shutil"}


def test_signing_and_verifying_load_no_other_command():
    showing = {name for name in loaded_by(COMMAND, "pubkey", "key.pem") if "regkey.cli." in name}
    for line in SIGN, VERIFY:
        assert showing - loaded_by(COMMAND, *line)
