from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec


def write_test_key(path: Path) -> ec.EllipticCurvePrivateKey:
    """Make a plain, throw-away P-256 key that every contender can load."""
    key = ec.generate_private_key(ec.SECP256R1())
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(key.private_bytes(*encoding, serialization.NoEncryption()))
    return key
