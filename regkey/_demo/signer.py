"""A child that signs with a test key, and logs every signature.

python -m regkey._demo.signer LOG openssl|sealed|split PLAIN_KEY [VAULT PASSPHRASE_FILE]
"""

import os
import sys
from pathlib import Path

from .._vault import Vault
from ..bench._loops import Loop, openssl_loop, regkey_loop

RECORD_SIZE = 73  # a length, then a padded signature
MAX_SIGNATURES = 1_000_000  # so that an orphan stops by itself


def loop_for(kind: str, plain_key: str, vault_path: str = "", passphrase_file: str = "") -> Loop:
    if kind == "openssl":
        return openssl_loop(Path(plain_key))
    if vault_path:
        vault = Vault.open(vault_path, passphrase_file=passphrase_file, backend="simulated")
    else:
        vault = Vault.ephemeral()
    return regkey_loop(vault.import_key(plain_key, mode=kind))


def main(log_path: str, *arguments: str) -> None:
    sign = loop_for(*arguments)
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    for _ in range(MAX_SIGNATURES):
        signature = sign(1)
        os.write(log, (bytes([len(signature)]) + signature).ljust(RECORD_SIZE, b"\0"))


if __name__ == "__main__":
    main(*sys.argv[1:])
