"""regkey pubkey."""

from typing import Annotated

from .._algorithms import ALGORITHMS
from .._arguments import Argument, Option, misuse
from .._errors import Error
from .._files import check_inputs, check_output, write
from .._native import lib
from .._public_key import PublicKey, load_public_key
from ._options import Algorithm, Backend, PassphraseFile, VaultPath

IN_HEX = " or ".join(name for name, row in ALGORITHMS.items() if row.family.x_only)


def as_pem(public: PublicKey, name: str) -> bytes:
    return public.to_pem()


def as_der(public: PublicKey, name: str) -> bytes:
    return public._der()


def as_ssh(public: PublicKey, name: str) -> bytes:
    from ..agent._keys import public_line  # only now: `cryptography` is slow to import

    return public_line(public, name) + b"\n"


def as_hex(public: PublicKey, name: str) -> bytes:
    if x := public._x_only():
        return f"{x.hex()}\n".encode()
    raise Error(f"only a {IN_HEX} key is written in hex, and {name} is for {public.algorithm}.")


FORMATS = {"pem": as_pem, "der": as_der, "ssh": as_ssh}


def pubkey(
    key: Annotated[str, Argument("KEY", help="A key file.")],
    output: Annotated[str, Option("-o", "--output", metavar="PUB", help="Where to write.")] = "-",
    format: Annotated[
        str | None,
        Option("--format", metavar="NAME", help="pem, the default; der; or ssh, OpenSSH's line."),
    ] = None,
    hex: Annotated[bool, Option("--hex", help=f"For {IN_HEX}: x alone, as hex.")] = False,
    algorithm: Algorithm = None,
    vault: VaultPath = None,
    passphrase_file: PassphraseFile = None,
    backend: Backend = "auto",
) -> None:
    """Write a key's public half. It needs no vault."""
    if format not in (None, *FORMATS):
        raise Error(f"there is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    if format and hex:
        misuse("Give --format or --hex, not both.")
    check_inputs(key)
    check_output(output, lib.RK_OUTPUT_PUBLIC, inputs=(key, passphrase_file))
    encode = as_hex if hex else FORMATS[format or "pem"]
    write(output, lib.RK_OUTPUT_PUBLIC, encode(load_public_key(key, algorithm=algorithm), key))
