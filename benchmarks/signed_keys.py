"""A fresh key of each kind for the search, with a signature if `cryptography` can make one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from regkey.experiment import KnownKey

MESSAGE = b"a message"

# Each kind, with its commonest size and its largest. The values are the options of `sign`.
SIGNING: dict[str, tuple[object, ...]] = {
    "ecdsa-p256": (ec.ECDSA(hashes.SHA256()),),
    "ecdsa-p384": (ec.ECDSA(hashes.SHA384()),),
    "rsa-2048": (padding.PKCS1v15(), hashes.SHA256()),
    "rsa-4096": (padding.PKCS1v15(), hashes.SHA256()),
    "ed25519": (),
    "ed448": (),
    "ml-dsa-87": (),
}
OTHERS = "x25519 x448 ml-kem-1024 slh-dsa-sha2-128f aes-256 chacha20 hmac-sha256 passphrase bip39"
ALGORITHMS = [*SIGNING, *OTHERS.split()]


@dataclass(frozen=True)
class SignedKey:
    algorithm: str
    key: KnownKey
    path: Path
    signatures: list[tuple[bytes, bytes]]  # none, or one of MESSAGE


def signed_key(algorithm: str, folder: Path) -> SignedKey:
    key = KnownKey.generate(algorithm)
    path, signatures = key.save(folder / f"{algorithm}.key"), []
    if algorithm in SIGNING:
        signer: Any = load_pem_private_key(path.read_bytes(), None)
        signatures.append((MESSAGE, signer.sign(MESSAGE, *SIGNING[algorithm])))
    return SignedKey(algorithm, key, path, signatures)
