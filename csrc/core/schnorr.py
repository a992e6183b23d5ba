"""Schnorr signing: s = k + h·d mod n, for a challenge h that is a hash of k·G and the message."""

from .abi import Family, Io
from .algorithms import Algorithm
from .field import Element
from .machine import Routine
from .nonces import sealed_secrets, split_secrets
from .number import load, publish


def respond(asm: Routine, algorithm: Algorithm) -> None:
    """S for the challenge in R, after `commit`."""
    publish_s(asm, algorithm, *sealed_secrets(asm, algorithm))


def sign_split(asm: Routine, algorithm: Algorithm) -> None:
    """S for the challenge in R: steps 6 to 9 of the RegKey paper's Algorithm 3."""
    publish_s(asm, algorithm, *split_secrets(asm, algorithm))


def publish_s(asm: Routine, algorithm: Algorithm, k: Element, d: Element) -> None:
    if algorithm.family == Family.BIP340:
        k, d = for_even_y(k, Io.OTHER_POINT), for_even_y(d, Io.POINT)
    h = k.field.load(asm.io(Io.R), "h")
    s = (h.times_r() * d + k).named("s")
    publish(asm, asm.io(Io.S), s.number)  # safe to publish: half of the signature


def for_even_y(scalar: Element, point: Io) -> Element:
    """BIP-340 names a point by its x alone, and means the one of the two whose y is even."""
    asm = scalar.field.asm
    return scalar.negated_if(load(asm, asm.io_point(point)[1], "y"), bit=0, equals=1)
