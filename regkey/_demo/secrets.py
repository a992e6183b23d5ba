"""What only the experimenter knows about a signer: its key, and so every nonce that it used."""

import hashlib
from collections.abc import Iterable, Iterator

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from ..bench._loops import MESSAGE
from ..forensics._forms import P256_ORDER, Pattern, nonce_forms, scalar_forms


def nonces(d: int, signatures: Iterable[bytes]) -> list[int]:
    """k = (e + r·d)/s for each signature."""
    e = int.from_bytes(hashlib.sha256(MESSAGE).digest())
    pairs = map(decode_dss_signature, signatures)
    return [(e + r * d) * pow(s, -1, P256_ORDER) % P256_ORDER for r, s in pairs]


def key_and_nonces(d: int, signatures: Iterable[bytes]) -> Iterator[Pattern]:
    yield from scalar_forms("d", d, P256_ORDER)
    for k in nonces(d, signatures):
        yield from nonce_forms("k", k, P256_ORDER)
