"""Every secret that stands behind a vault, as named values to search a dump for."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from . import model

Secret = tuple[str, bytes]  # several may share a name


def gf_times(a: int, b: int, polynomial: int = 0x11B) -> int:
    """Multiplication in GF(2^n), by default AES's."""
    product = 0
    for bit in reversed(range(b.bit_length())):
        product = min(product << 1, product << 1 ^ polynomial) ^ (a if b >> bit & 1 else 0)
    return product


def s_box() -> bytes:
    powers = [1]
    while len(powers) < 255:
        powers.append(gf_times(powers[-1], 3))
    inverse = {0: 0} | {x: powers[-exponent] for exponent, x in enumerate(powers)}
    return bytes(gf_times(inverse[x], 0x1F, 0x101) ^ 0x63 for x in range(256))


S_BOX = s_box()


def round_keys(key: bytes) -> bytes:
    """AES-256's whole key schedule, 240 bytes."""
    words = [key[at : at + 4] for at in range(0, 32, 4)]
    while len(words) < 60:
        word = words[-1].translate(S_BOX) if len(words) % 4 == 0 else words[-1]
        if len(words) % 8 == 0:
            word = bytes([word[1] ^ 1 << len(words) // 8 - 1, word[2], word[3], word[0]])
        words.append(bytes(a ^ b for a, b in zip(words[-8], word, strict=True)))
    return b"".join(words)


def aes_key_forms(name: str, key: bytes) -> Iterator[Secret]:
    yield name, key
    yield f"{name}: round keys", round_keys(key)[32:]
    subkey = int.from_bytes(Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(bytes(16)))
    for _ in range(3):
        yield f"{name}: CMAC subkey", subkey.to_bytes(16)
        subkey = gf_times(subkey, 2, 2**128 + 0x87)


def master_secrets(master: model.Master, headers: Iterable[bytes]) -> Iterator[Secret]:
    """The master key, and the keys that it derives to wrap blobs with these headers."""
    yield from aes_key_forms("master key", master.key)
    for both in map(master.wrapping_key, headers):
        yield from aes_key_forms("wrapping key", both[:32])
        yield from aes_key_forms("wrapping key", both[32:])


def vault_secrets(
    path: Path, passphrase: bytes, algorithm: model.Algorithm = model.P256
) -> Iterator[Secret]:
    master = model.open_vault(path, passphrase)
    yield "passphrase", passphrase
    yield "mask", model.vault_mask(path, passphrase)
    yield from master_secrets(master, map(algorithm.header, ("sealed", "split", "k1")))
