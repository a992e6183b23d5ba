"""A child that signs with a test key, and logs every signature.

python -m regkey._demo.signer LOG openssl PLAIN_KEY
python -m regkey._demo.signer LOG sealed|split PLAIN_KEY [VAULT PASSPHRASE_FILE]
python -m regkey._demo.signer LOG kernel KEY
"""

import os
import sys
from pathlib import Path

from .._vault import Vault
from ..bench._loops import Loop, openssl_loop, regkey_loop

RECORD_SIZE = 73  # a length, then a padded signature
MAX_SIGNATURES = 1_000_000  # so that an orphan stops by itself


def read_log(log: bytes) -> list[bytes]:
    starts = range(0, len(log) - RECORD_SIZE + 1, RECORD_SIZE)
    return [log[at + 1 : at + 1 + log[at]] for at in starts]


def loop_for(kind: str, key: str, vault_path: str = "", passphrase_file: str = "") -> Loop:
    if kind == "openssl":
        return openssl_loop(Path(key))
    if kind == "kernel":
        return regkey_loop(Vault.open(backend="kernel").load(key))
    if vault_path:
        vault = Vault.open(vault_path, passphrase_file=passphrase_file, backend="simulated")
    else:
        vault = Vault.ephemeral()
    return regkey_loop(vault.import_key(key, mode=kind))


def main(log_path: str, *arguments: str) -> None:
    sign = loop_for(*arguments)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    for _ in range(MAX_SIGNATURES):
        signature = sign(1)
        os.write(log, (bytes([len(signature)]) + signature).ljust(RECORD_SIZE, b"\0"))


if __name__ == "__main__":
    main(*sys.argv[1:])
