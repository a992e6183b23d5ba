"""Key files of other programs, written without RegKey's code."""

import json
from base64 import b64encode

from bech32 import bech32_encode, convertbits
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.algorithms import ECAlgorithm, OKPAlgorithm, RSAAlgorithm

X, ED = x25519.X25519PrivateKey.generate(), ed25519.Ed25519PrivateKey.generate()
P256, P384, K1 = map(ec.generate_private_key, (ec.SECP256R1(), ec.SECP384R1(), ec.SECP256K1()))
RSA = rsa.generate_private_key(65537, 1024)
MARKED = x25519.X25519PrivateKey.from_private_bytes(b"\xff\xfe" + X.private_bytes_raw()[2:])

BASE64 = b64encode(X.private_bytes_raw()).decode()
AGE = bech32_encode("age-secret-key-", convertbits(X.private_bytes_raw(), 8, 5)).upper()
WIREGUARD = f"[Interface]\nAddress = 10.0.0.2/32\nPrivateKey = {BASE64} # mine\n\n[Peer]\n"
JWK = ECAlgorithm.to_jwk(P256, as_dict=True)


def scalar(key):
    return key.private_numbers().private_value.to_bytes(key.key_size // 8)


def public_pem(key):
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


# The content, the algorithm that must be named, and the key.
READ = {
    "binary": (X.private_bytes_raw(), "x25519", X),
    "binary like UTF-16": (MARKED.private_bytes_raw(), "x25519", MARKED),
    "base64": (BASE64 + "\n", "x25519", X),
    "hex": (ED.private_bytes_raw().hex(), "ed25519", ED),
    "libsodium": (ED.private_bytes_raw() + ED.public_key().public_bytes_raw(), "ed25519", ED),
    "0x": (f"# a wallet\n0x{scalar(K1).hex().upper()}\n", "ecdsa-secp256k1", K1),
    "colons": (scalar(P384).hex(":"), "ecdsa-p384", P384),
    "age": (f"# public key: age1qq\n{AGE}\n", None, X),
    "WireGuard": (WIREGUARD, None, X),
    "JWK": (json.dumps({"x5c": [{"d": '"}'}], **JWK}, indent=2), None, P256),
    "JWK set": (json.dumps({"keys": [{"kty": "EC"}, JWK]}), None, P256),
    "JWK of RSA": (RSAAlgorithm.to_jwk(RSA), None, RSA),
    "JWK of Ed25519": (OKPAlgorithm.to_jwk(ED), None, ED),
}

# The content, the algorithm, and the cause.
REFUSED = {
    "binary": (X.private_bytes_raw(), None, "raw key: 32 bytes in binary. Name its algorithm"),
    "base64": (BASE64, None, "raw key: 32 bytes in base64. Name its algorithm"),
    "short": ("ab" * 16, "x25519", "16 bytes in hex, but a raw key for x25519 has 32"),
    "long": (MARKED.private_bytes_raw() + b"\n", "x25519", "33 bytes in binary, but a raw key"),
    "zero": ("00" * 32, "ecdsa-p256", "its number is 0, or too large"),
    "large": ("ff" * 32, "bip340", "its number is 0, or too large"),
    "RSA": (BASE64, "rsa-2048", "rsa-2048 has no raw keys"),
    "pair": (2 * ED.private_bytes_raw(), "ed25519", "second half is not"),
    "age": (AGE[:-1] + "QP"[AGE[-1] == "Q"], None, "damaged identity of age"),
    "age for signing": (AGE, "ed25519", "not for ed25519"),
    "WireGuard": ("[Interface]\nListenPort = 1\n", None, "WireGuard with no line PrivateKey"),
    "public JWK": (ECAlgorithm.to_jwk(P256.public_key()), None, "only a public JSON Web Key"),
    "wrong JWK": (json.dumps(JWK | {"d": JWK["x"]}), None, "does not agree"),
    "cut JWK": (json.dumps(JWK)[:-9], None, "is damaged"),
    "minisign": ("untrusted comment: a key\nRWQ=\n", None, "minisign.*Ed25519"),
}


def as_saved(content):
    """The content as it is and, if it is text, as Windows's editors save it."""
    if isinstance(content, bytes):
        return [content]
    windows = content.replace("\n", "\r\n")
    return [
        content.encode(),
        content.encode("utf-8-sig"),
        windows.encode(),
        windows.encode("utf-16"),
    ]
