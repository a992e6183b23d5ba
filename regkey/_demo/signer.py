"""A child that signs with a test key, and logs every signature.

python -m regkey._demo.signer LOG openssl PLAIN_KEY
python -m regkey._demo.signer LOG sealed|split PLAIN_KEY [VAULT PASSPHRASE_FILE [ALGORITHM]]
python -m regkey._demo.signer LOG kernel KEY
"""

import sys
from pathlib import Path

from .._native import lib
from .._private_key import PrivateKey
from .._vault import Vault
from ..bench._loops import Loop, openssl_loop, regkey_loop

RECORD_SIZE: int = 1 + lib.RK_EC_SIGNATURE_MAX  # a length, then a padded signature
MAX_SIGNATURES = 1_000_000  # so that an orphan stops by itself


def read_log(log: bytes) -> list[bytes]:
    starts = range(0, len(log) - RECORD_SIZE + 1, RECORD_SIZE)
    return [log[at + 1 : at + 1 + log[at]] for at in starts]


def open_key(
    kind: str,
    key: str,
    vault_path: str = "",
    passphrase_file: str = "",
    algorithm: str | None = None,
) -> PrivateKey:
    if kind == "kernel":
        return Vault.open(backend="kernel").load(key)
    if vault_path:
        vault = Vault.open(vault_path, passphrase_file=passphrase_file, backend="simulated")
    else:
        vault = Vault.ephemeral()
    return vault.import_key(key, algorithm=algorithm, mode=kind)


def sign_into(log_path: str, sign: Loop, count: int) -> None:
    with Path(log_path).open("ab", buffering=0) as log:
        for _ in range(count):
            signature = sign(1)
            log.write((bytes([len(signature)]) + signature).ljust(RECORD_SIZE, b"\0"))


def main(log_path: str, kind: str, key: str, *vault: str) -> None:
    sign = (
        openssl_loop(Path(key)) if kind == "openssl" else regkey_loop(open_key(kind, key, *vault))
    )
    sign_into(log_path, sign, MAX_SIGNATURES)


if __name__ == "__main__":
    main(*sys.argv[1:])
