"""The committed keys, and what they hold according to the model."""

from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tests import SAMPLES
from verification.model import model

VAULT, PASSPHRASE = SAMPLES / "vault-v1.json", b"sample"
KEYS = sorted(path.name for path in SAMPLES.glob("*.pem"))
OF_FIRST_RELEASE = [
    f"{name}-v1.pem"
    for name in (
        *("sealed", "split", "ecdsa-secp256k1", "ecdsa-p384", "schnorr-p256", "bip340", "sm2"),
        *("ecdh-p256", "ecdh-k163", "rsa-1024-transactional", "rsa-2048-no-tsx"),
    )
]


def opened(path, *masters):
    """The master key that a key file names, and the public and private numbers that it gives."""
    _version, check, header, public, wrapped = model.pem_fields(Path(path).read_text())
    [master] = (master for master in masters if master.check == check)
    return master, public, AESSIV(master.wrapping_key(header)).decrypt(wrapped, [public])


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
