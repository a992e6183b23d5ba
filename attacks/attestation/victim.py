"""An attester that pauses in each quote, at the moment when it holds the most.

python victim.py ecdsa PLAIN_KEY
python victim.py ots-ske SOCKET

It answers each line of hex with one. A quote takes three: the claim, which it signs; any bytes to
keep in memory, by which a control leaks something to it; and a last, for which it gives the quote.
"""

import sys
from collections.abc import Callable
from pathlib import Path

Signer = Callable[[bytes], tuple[bytes, object]]  # returns the quote, and what it was made from


def with_ecdsa(path: Path) -> Signer:
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return lambda claim: (key.sign(claim, ec.ECDSA(hashes.SHA256())), key)


def with_ots_ske(path: Path) -> Signer:
    from regkey.attest._attester import ask

    return lambda claim: ((grant := ask(path, claim)).quote(), grant)


def exchange(answer: bytes = b"") -> bytes:
    print(answer.hex(), flush=True)
    return bytes.fromhex(input())


def main(kind: str, path: str) -> None:
    sign, quote = {"ecdsa": with_ecdsa, "ots-ske": with_ots_ske}[kind](Path(path)), b""
    while True:
        quote, material = sign(exchange(quote))
        leak = exchange()
        exchange()  # the dump is taken here
        del material, leak


if __name__ == "__main__":
    main(*sys.argv[1:])
