"""Every secret that stands behind a vault, and searches of a dump for them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from regkey.forensics import Chunk, Findings, Gap, Hit
from verification.model import model

Dump = Iterable[Chunk | Gap]
Secret = tuple[str, bytes]  # several may share a name

LONGEST_MATCH = 1024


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


def vault_secrets(
    path: Path, passphrase: bytes, algorithm: model.Algorithm = model.P256
) -> Iterator[Secret]:
    master = model.open_vault(path, passphrase)
    yield "passphrase", passphrase
    yield "mask", model.vault_mask(path, passphrase)
    yield from aes_key_forms("master key", master.key)
    for header in map(algorithm.header, ("sealed", "split", "k1")):
        both = master.wrapping_key(header)
        yield from aes_key_forms("wrapping key", both[:32])
        yield from aes_key_forms("wrapping key", both[32:])


def lane_forms(k: int, n: int) -> Iterator[Secret]:
    """A nonce as IFMA holds it, a word to each vector: its limbs, and its runs of digits."""
    recoded = k + 2**259 - n * (k % 2 == 0)
    words = [k >> shift & 2**52 - 1 for shift in range(0, 208, 52)]
    words += (recoded >> shift & 2**64 - 1 for shift in range(0, 190, 63))
    return (("k, in a lane", word.to_bytes(8, "little")) for word in words)


def hits_of(*searches: Findings) -> list[Hit]:
    """The hits of searches that must be complete, since the silence of any other proves nothing."""
    for findings in searches:
        if not findings.complete:
            raise AssertionError(f"the search was incomplete: {findings.gaps[:3]}")
    return [hit for findings in searches for hit in findings.hits]


def joined(dump: Dump, overlap: int) -> Iterator[Chunk]:
    """Each chunk, behind the end of the one before if they adjoin."""
    last = Chunk(0, b"")
    for chunk in (piece for piece in dump if isinstance(piece, Chunk)):
        tail = last.data[-overlap:] if last.end == chunk.address else b""
        yield (last := Chunk(chunk.address - len(tail), tail + chunk.data, chunk.region))


def matches(shape: re.Pattern[bytes], dump: Dump) -> Iterator[re.Match[bytes]]:
    """Some come twice."""
    for chunk in joined(dump, LONGEST_MATCH):
        yield from shape.finditer(chunk.data)


def blobs_in(dump: Dump, header: bytes) -> set[model.Blob]:
    """Whatever has the shape of a narrow wrapped scalar with this header, in a request or a key."""
    shape = re.compile(rb"(?s)%s(?=(.{64})(?:\0{464}|.{32})(.{48}))" % re.escape(header))
    return {model.Blob(header, *match.groups()) for match in matches(shape, dump)}


def k1s_in(
    dump: Dump, master: model.Master, d: int, algorithm: model.Algorithm = model.P256
) -> set[int]:
    """Every k1 of the key d that lies wrapped in the dump, opened with the master key."""
    tag, found = master.wrap(algorithm.header("split"), d).tag, set()
    for blob in blobs_in(dump, algorithm.header("k1")):
        with suppress(InvalidTag):
            found.add(master.unwrap(blob, tag))
    return found
