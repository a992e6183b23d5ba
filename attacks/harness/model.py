"""RegKey's cryptography in plain Python, from docs/formats.md and `cryptography` alone.

It shares no code with the product, so it serves as the oracle for the core. It also shows that
whoever has a vault and its passphrase can recover the keys without RegKey.
"""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.kdf.kbkdf import KBKDFCMAC, CounterLocation, Mode

N = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551

# Headers: version, kind, algorithm, mode.
SEALED = bytes([1, 1, 1, 1])
SPLIT = bytes([1, 1, 1, 2])
K1 = bytes([1, 2, 1, 2])


def octets(number: int) -> bytes:
    return number.to_bytes(32)


def times_g(scalar: int) -> bytes:
    point = ec.derive_private_key(scalar, ec.SECP256R1()).public_key().public_numbers()
    return octets(point.x) + octets(point.y)


def ecdsa(d: int, k: int, digest: bytes) -> tuple[int, int]:
    r = int.from_bytes(times_g(k)[:32]) % N
    return r, (int.from_bytes(digest) + r * d) * pow(k, -1, N) % N


@dataclass(frozen=True)
class Blob:
    header: bytes
    point: bytes
    wrapped: bytes

    @property
    def tag(self) -> bytes:
        return self.wrapped[:16]


@dataclass(frozen=True)
class Master:
    key: bytes

    def derive(self, label: bytes, context: bytes, size: int) -> bytes:
        where = CounterLocation.AfterFixed
        kdf = KBKDFCMAC(AES, Mode.CounterMode, size, 4, 4, where, label, context, None)
        return kdf.derive(self.key)

    def scalar(self, label: bytes, context: bytes) -> int:
        return int.from_bytes(self.derive(label, context, 48)) % N

    @property
    def check(self) -> bytes:
        return self.derive(b"check value", bytes(4), 16)

    def wrapping_key(self, header: bytes) -> bytes:
        return self.derive(b"wrap subkey", header, 64)

    def wrap(self, header: bytes, scalar: int, *bound_to: bytes) -> Blob:
        siv, point = AESSIV(self.wrapping_key(header)), times_g(scalar)
        return Blob(header, point, siv.encrypt(octets(scalar), [point, *bound_to]))

    def unwrap(self, blob: Blob, *bound_to: bytes) -> int:
        siv = AESSIV(self.wrapping_key(blob.header))
        return int.from_bytes(siv.decrypt(blob.wrapped, [blob.point, *bound_to]))

    def generate(self, header: bytes, seed: bytes) -> Blob:
        return self.wrap(header, self.scalar(b"private key", header + seed))

    def new_k1(self, key: Blob, seed: bytes) -> Blob:
        return self.wrap(K1, self.scalar(b"split nonce", K1 + key.tag + seed), key.tag)

    def sign_sealed(self, key: Blob, digest: bytes, seed: bytes) -> tuple[int, int]:
        k = self.scalar(b"ecdsa nonce", key.header + key.tag + digest + seed)
        return ecdsa(self.unwrap(key), k, digest)


def vault_mask(path: Path, passphrase: bytes) -> bytes:
    vault = json.loads(path.read_text())
    costs = {"n": 2 ** vault["log2_n"], "r": vault["r"], "p": vault["p"]}
    salt = bytes.fromhex(vault["salt"])
    return hashlib.scrypt(passphrase, salt=salt, **costs, maxmem=2**31 - 1, dklen=32)


def open_vault(path: Path, passphrase: bytes) -> Master:
    masked = bytes.fromhex(json.loads(path.read_text())["masked_key"])
    return Master(bytes(a ^ b for a, b in zip(masked, vault_mask(path, passphrase), strict=True)))


def read_key_file(path: Path) -> Blob:
    der = base64.b64decode("".join(path.read_text().splitlines()[1:-1]))
    return Blob(header=der[26:30], point=der[32:96], wrapped=der[98:146])
