import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import Keyring, newest

collect_ignore = ["deployment"]  # `make test-deployment` names it


class Command:
    """Runs `regkey` in the test's directory, with no terminal."""

    def run(self, *arguments, **options):
        options.setdefault("input", b"")
        options.setdefault("stdout", subprocess.PIPE)
        command = [sys.executable, "-m", "regkey", *map(str, arguments)]
        return subprocess.run(
            command, stderr=subprocess.PIPE, start_new_session=True, timeout=600, **options
        )

    def __call__(self, *arguments, status=0, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        return result

    def shell(self, line):
        """For a line with redirections. `regkey` and `python` are this installation's."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"input": b"", "capture_output": True, "start_new_session": True, "timeout": 600}
        return subprocess.run(line, shell=True, env=os.environ | {"PATH": path}, **options)

    def fails(self, *arguments, status=2, **options):
        """Returns the one line that gives the cause."""
        result = self.run(*arguments, **options)
        assert result.returncode == status, result.stderr
        [line] = result.stderr.decode().splitlines()
        return line


@pytest.fixture
def cli(vault_files, monkeypatch):
    monkeypatch.setenv("REGKEY_VAULT", str(vault_files.path))
    monkeypatch.setenv("REGKEY_PASSPHRASE_FILE", str(vault_files.passphrase_file))
    Path("message").write_bytes(b"a message\n")
    return Command()


@pytest.fixture(scope="session")
def vectors():
    if not os.environ.get("REGKEY_VECTORS"):
        pytest.skip("set REGKEY_VECTORS to the folder of known-answer vectors")
    return Path(os.environ["REGKEY_VECTORS"])


@pytest.fixture(scope="session")
def shared_keyring(tmp_path_factory):
    return Keyring(tmp_path_factory.mktemp("keyring"))


@pytest.fixture
def keyring(shared_keyring, monkeypatch, tmp_path):
    """Its vault is the one in use, and no program can reach the user's own agent or settings."""
    for name in os.environ:
        if name.startswith(("SSH_", "GIT_", "REGKEY_KEYS")):
            monkeypatch.delenv(name)
    own = {"XDG_CONFIG_HOME": str(tmp_path / ".config"), "GIT_CONFIG_NOSYSTEM": "1"}
    own["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    for name, value in {**shared_keyring.variables, **own, "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    return shared_keyring


@pytest.fixture(params=["system", pytest.param("newest", marks=pytest.mark.exhaustive)])
def programs(request, monkeypatch):
    """The system's OpenSSH, git, GnuTLS and Java, or conda-forge's newest."""
    if request.param == "newest":
        directory = newest("openssh", "git", "gnutls", "openjdk")
        monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    return request.param


@pytest.fixture(scope="session")
def preloadable(tmp_path_factory):
    """Builds a C file into a library for LD_PRELOAD."""

    def build(source):
        library = tmp_path_factory.mktemp(source.stem) / f"{source.stem}.so"
        options = "-shared", "-fPIC", "-Wall", "-Werror"
        subprocess.run(["cc", *options, "-o", library, source], check=True)
        return library

    return build


@pytest.fixture(scope="session")
def account(preloadable):
    return preloadable(Path(__file__).parent / "support/account.c")
