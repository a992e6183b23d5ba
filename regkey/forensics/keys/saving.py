"""A key in each of the formats that programs read."""

from collections.abc import Callable

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from ..._errors import Error
from .kind import Kind, pem_of


def openssh(key: Kind) -> bytes:
    try:
        return serialization.load_der_private_key(key.pkcs8(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
    except (ValueError, UnsupportedAlgorithm):
        raise Error(
            "the format openssh is for Ed25519, RSA, and ECDSA on P-256, P-384 or P-521."
        ) from None


FORMATS: dict[str, Callable[[Kind], bytes]] = {
    "pem": lambda key: pem_of("PRIVATE KEY", key.pkcs8()),
    "der": lambda key: key.pkcs8(),
    "raw": lambda key: key.raw(),
    "hex": lambda key: key.raw().hex().encode() + b"\n",
    "openssh": openssh,
}


def in_format(key: Kind, format: str) -> bytes:
    if format not in FORMATS:
        raise Error(f"there is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format](key)
