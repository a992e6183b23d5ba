"""Signatures that satisfy Ed25519's equation, and that anyone could make or no signer would."""

import hashlib
from itertools import count
from pathlib import Path

import pytest

import regkey

P = 2**255 - 19
L = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
IDENTITY, BASE = (1).to_bytes(32, "little"), (4 * pow(5, -1, P) % P).to_bytes(32, "little")


def roots(square):
    root = pow(square, (P + 3) // 8, P)
    candidates = (root * pow(2, i * (P - 1) // 4, P) % P for i in range(4))
    return [x for x in candidates if (x * x - square) % P == 0]


def low_order_encodings():
    """A point of order 8 has x^2 = -y^2, so the curve's equation gives d y^4 + 2 y^2 = 1."""
    order_8 = [y for root in roots(1 + D) for y in roots((root - 1) * pow(D, -1, P))]
    assert len(order_8) == 2
    ys = 0, 1, P - 1, P, P + 1, *order_8
    return [(y | sign << 255).to_bytes(32, "little") for y in ys for sign in (0, 1)]


def loaded(point):
    Path("public.der").write_bytes(bytes.fromhex("302a300506032b6570032100") + point)
    return regkey.load_public_key("public.der")


def challenge(*parts):
    return int.from_bytes(hashlib.sha512(b"".join(parts)).digest(), "little") % L


@pytest.mark.parametrize("point", low_order_encodings(), ids=lambda point: point.hex()[::9])
def test_no_signature_is_valid_under_a_key_of_low_order(point):
    """With R = B and s = 1, the equation holds whenever 8 divides the challenge."""
    message = next(m for i in count() if challenge(BASE, point, m := b"%d" % i) % 8 == 0)
    with pytest.raises(regkey.InvalidSignature, match="low order"):
        loaded(point).verify(BASE + (1).to_bytes(32, "little"), message)


def test_r_of_low_order_is_refused():
    """The private key is 1, and the nonce is 1 for the control and 0 for the claim."""

    def signature(r, nonce):
        return r + ((nonce + challenge(r, BASE, b"m")) % L).to_bytes(32, "little")

    loaded(BASE).verify(signature(BASE, 1), b"m")
    with pytest.raises(regkey.InvalidSignature):
        loaded(BASE).verify(signature(IDENTITY, 0), b"m")


def test_the_command_refuses_too(cli):
    loaded(IDENTITY)
    Path("forged").write_bytes(IDENTITY + bytes(32))
    assert "low order" in cli.fails(
        "verify", "-p", "public.der", "-s", "forged", "message", status=1
    )
