"""Small things that several test files need."""

import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import strategies as st

import regkey
from verification.audit.core import HAS_IFMA
from verification.model import model

ECDSA = ec.ECDSA(hashes.SHA256())

NO_IFMA = "this processor has no AVX-512 IFMA; in `make test-all`, Bochs has"
needs_ifma = pytest.mark.skipif(not HAS_IFMA, reason=NO_IFMA)

# The same text, as different editors and shells save it.
SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines at the end": lambda text: (text + "\n \t\n\n").encode(),
}
PEM_SAVED_AS = {
    **SAVED_AS,
    "text around": lambda text: f"My key, café:\n\n{text}\nThe end.\n".encode(),
    "indented": lambda text: ("  " + text.replace("\n", " \n\t")).encode(),
    "double spaced": lambda text: text.replace("\n", "\n\n").encode(),
}


def oracle(key):
    """A RegKey private key's public half, in `cryptography`."""
    return serialization.load_pem_public_key(key.public_key().to_pem())


def openssl(*arguments):
    return subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True).stdout


LIMBS = st.sampled_from([0, 1, 2, 2**32 - 1, 2**32, 2**63, 2**64 - 2**32, 2**64 - 2, 2**64 - 1])


def numbers(m, width):
    """Numbers of `width` bytes that favour carries, and the edges around m."""
    r, count = 256**width, width // 8
    return st.one_of(
        st.lists(LIMBS | st.integers(0, 2**64 - 1), min_size=count, max_size=count).map(
            lambda parts: sum(part << 64 * i for i, part in enumerate(parts))
        ),
        st.builds(
            lambda near, by: (near + by) % r,
            st.sampled_from([0, m, m // 2, r - m]),
            st.integers(-3, 3),
        ),
        st.builds(
            lambda bit, by: (2**bit + by) % r, st.integers(0, 8 * width - 1), st.integers(-1, 1)
        ),
        st.binary(min_size=width, max_size=width).map(int.from_bytes),
    )


def plain_key(algorithm, d, path="plain.der"):
    """Write d as a SEC 1 key with no public half."""
    row = model.ALGORITHMS[algorithm]
    size = (row.n.bit_length() + 7) // 8
    name = openssl("ecparam", "-name", row.curve, "-outform", "DER")
    body = b"\2\1\1\4%c%s\xa0%c%s" % (size, d.to_bytes(size), len(name), name)
    Path(path).write_bytes(b"\x30%c%s" % (len(body), body))
    return path


def public_key_at(algorithm, x, y):
    """Load a point as a SubjectPublicKeyInfo."""
    row = model.ALGORITHMS[algorithm]
    size = (row.n.bit_length() + 7) // 8
    kind = bytes.fromhex("06072a8648ce3d0201") + openssl(
        "ecparam", "-name", row.curve, "-outform", "DER"
    )
    point = b"\0\4" + x.to_bytes(size) + y.to_bytes(size)
    body = b"\x30%c%s\3%c%s" % (len(kind), kind, len(point), point)
    Path("point.der").write_bytes(b"\x30%c%s" % (len(body), body))
    return regkey.load_public_key("point.der", algorithm=algorithm)


def where_they_run(names):
    return [pytest.param(name, marks=[needs_ifma] * ("ifma" in name)) for name in names]
