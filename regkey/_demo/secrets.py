"""What only the experimenter knows about a signer: its key, and so every nonce that it used."""

from collections.abc import Iterable, Iterator

from .._algorithms import ALGORITHMS
from .._public_key import PublicKey
from ..bench._loops import MESSAGE
from ..forensics._forms import Pattern, nonce_forms, scalar_forms
from ..forensics._schemes import Scheme


def nonces(d: int, public: PublicKey, signatures: Iterable[bytes]) -> Iterator[int]:
    """Each signature's k, and also n - k where the signature hides which of the two it was."""
    scheme = Scheme(public.algorithm)
    for signature in signatures:
        for signed in scheme.with_either_sign(scheme.parse(public, MESSAGE, signature)):
            a, b = scheme.line(signed)
            yield (a + b * d) % scheme.curve.order


def key_and_nonces(d: int, public: PublicKey, results: Iterable[bytes]) -> Iterator[Pattern]:
    n = Scheme(public.algorithm).curve.order
    yield from scalar_forms("d", d, n)
    yield from scalar_forms("n - d", n - d, n)
    if ALGORITHMS[public.algorithm].family == "sm2":
        yield from scalar_forms("1/(1 + d)", pow(1 + d, -1, n), n)
    if ALGORITHMS[public.algorithm].family != "ecdh":
        for k in nonces(d, public, results):
            yield from nonce_forms("k", k, n)
