"""The orders of the curves that the tests use, and public keys that need no signer."""

from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ORDERS = {
    "ecdsa-p256": 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    "ecdsa-secp256k1": 2**256 - 0x14551231950B75FC4402DA1732FC9BEBF,
    "ecdsa-p384": 2**384 - 0x389CB27E0BC8D220A7E5F24DB74F58851313E695333AD68D,
    "sm2": 0xFFFFFFFEFFFFFFFFFFFFFFFFFFFFFFFF7203DF6B21C6052B53BBF40939D54123,
    "ecdh-k163": 0x4000000000000000000020108A2E0CC0D99F8A5EF,
}
ORDERS["bip340"] = ORDERS["ecdsa-secp256k1"]
N = ORDERS["ecdsa-p256"]


@dataclass
class Published:
    """The public half of a key of `cryptography`, which the analysis takes for a `PublicKey`."""

    algorithm: str
    private: ec.EllipticCurvePrivateKey

    def to_pem(self):
        return self.private.public_key().public_bytes(
            Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
        )


def times_g(k):
    """The x and then the y of k·G on P-256."""
    point = ec.derive_private_key(k % N, ec.SECP256R1()).public_key().public_numbers()
    return point.x.to_bytes(32) + point.y.to_bytes(32)
