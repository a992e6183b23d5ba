"""The list of kinds, and the choice among them for a name, a file or a public key."""

import os
from contextlib import suppress
from pathlib import Path

from ..._errors import Error, InvalidKey, Unsupported
from ..._values import FilePath, c_path
from .curve25519 import X25519, Ed25519
from .dsa import DiffieHellman, Dsa
from .ec import Ec
from .kind import Kind, Source
from .plain import PlainKey
from .rsa import Rsa
from .targets import Target

# The first kind that takes a name, a file or a public key has it.
KINDS: list[type[Kind]] = [
    Ec,
    Rsa,
    *(Ed25519, X25519),
    *(Dsa, DiffieHellman),
]
ALGORITHMS = [name for kind in KINDS for name in kind.algorithms]
LONGEST_FILE = 1 << 24


def generate(algorithm: str) -> Kind:
    for kind in KINDS:
        if key := kind.generate(algorithm):
            return key
    raise Error(
        f"there is no algorithm {algorithm!r}. Choose from: {', '.join(ALGORITHMS)}, or a curve "
        "from `openssl ecparam -list_curves`."
    )


def read(source: Source) -> Kind | None:
    """The key in a file's content or a bare value, or None if no kind reads it."""
    if (algorithm := source.algorithm) is not None and algorithm not in ALGORITHMS:
        choices = ", ".join(ALGORITHMS)
        raise Unsupported(f"there is no algorithm {algorithm!r}. Choose from: {choices}.")
    key = next(filter(None, (kind.read(source) for kind in KINDS)), None)
    if key and algorithm and not key.fits(algorithm):
        fitting = ", ".join(filter(key.fits, ALGORITHMS))
        step = f"Choose from: {fitting}." if fitting else "Name no algorithm."
        raise InvalidKey(f"this {key.type} key is not for {algorithm}. {step}")
    return key


def load(path: FilePath, passphrase_file: FilePath | None, algorithm: str | None = None) -> Kind:
    """The key in a file. If neither libcrypto nor any kind reads it, libcrypto says why."""
    try:
        plain = PlainKey.load(path, passphrase_file)
    except Error:
        if key := read(Source(content_of(path), algorithm)):
            return key
        raise
    if key := read(Source(content_of(path) or plain.pem(), algorithm, plain)):
        return key
    raise Error(f"a key of the type {plain.type} cannot be searched for.")


def content_of(path: FilePath) -> bytes:
    """Empty if the file cannot be read a second time, as a pipe cannot."""
    with suppress(OSError):
        if (source := Path(os.fsdecode(c_path(path)))).is_file():
            with source.open("rb") as file:
                return file.read(LONGEST_FILE)
    return b""


def recogniser(public: bytes) -> Target:
    """`public` is a SubjectPublicKeyInfo."""
    for kind in KINDS:
        if target := kind.recogniser(public):
            return target
    raise Error("only an EC, RSA, Ed25519 or X25519 key can be searched for by its public key.")
