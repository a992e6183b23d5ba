import os
import shlex
import subprocess
from pathlib import Path

import pytest

from regkey.cli._provider import MODULE, config_for


class WithProvider:
    """Runs programs with the provider loaded. Whatever else a test runs goes without."""

    def __init__(self, vault_files):
        Path("openssl.cnf").write_text(config_for(MODULE))
        self.environment = os.environ | {
            "OPENSSL_CONF": str(Path("openssl.cnf").absolute()),
            "REGKEY_VAULT": str(vault_files.path),
            "REGKEY_PASSPHRASE_FILE": str(vault_files.passphrase_file),
        }

    def run(self, command, **changes):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "start_new_session": True}
        environment = self.environment | changes
        return subprocess.run(
            ["openssl", *shlex.split(command)], env=environment, timeout=60, **options
        )

    def __call__(self, command):
        result = self.run(command)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout

    def fails(self, command, **changes):
        result = self.run(command, **changes)
        assert result.returncode == 1
        assert b"PRIVATE KEY" not in result.stdout
        return result.stderr.decode()


@pytest.fixture
def provided(vault_files):
    Path("message").write_bytes(b"a message\r\n")
    return WithProvider(vault_files)


@pytest.fixture
def make_key(vault):
    def make(algorithm="ecdsa-p256", mode=None, name="key"):
        key = vault.generate(algorithm, mode=mode)
        key.save(f"{name}.pem")
        Path(f"{name}.pub").write_bytes(key.public_key().to_pem())
        return key

    return make
