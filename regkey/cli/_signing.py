"""regkey sign and verify."""

import hashlib
from io import BufferedReader
from typing import Annotated

from typer import Argument, Option, Typer

from .._native import lib, scheme, text
from .._public_key import load_public_key
from ._files import check_inputs, check_output, reading, write
from ._options import (
    Algorithm,
    Backend,
    PassphraseFile,
    VaultPath,
    admit_simulation,
    open_vault_to_sign,
)

commands = Typer()

# More than any digest or signature, so a longer file is refused without being read to its end.
SMALL_FILE = 4096

File = Annotated[str, Argument(metavar="FILE", help="The message, of any size.")]
Hash = Annotated[
    str | None,
    Option("--hash", metavar="NAME", help="sha256, the default, or another of SHA-2 or SHA-3."),
]
Prehashed = Annotated[bool, Option("--prehashed", help="FILE is a binary digest.")]
Format = Annotated[
    str | None, Option("--format", metavar="der|raw", help="der, the default, or raw: r, then s.")
]


def digest(file: BufferedReader, algorithm: str, hash: str | None, prehashed: bool) -> bytes:
    if prehashed:
        return file.read(SMALL_FILE)
    name = text(lib.rk_hash_name(scheme(algorithm, hash, False, None).hash))
    return hashlib.file_digest(file, name.replace("-", "_")).digest()


@commands.command()
def sign(
    file: File,
    key: Annotated[str, Option("-k", "--key", metavar="KEY", help="The key file.")],
    output: Annotated[str, Option("-o", "--output", metavar="SIG", help="Where to write.")],
    hash: Hash = None,
    prehashed: Prehashed = False,
    format: Format = None,
    vault: VaultPath = None,
    passphrase_file: PassphraseFile = None,
    backend: Backend = "auto",
) -> None:
    """Sign a file."""
    inputs = file, key, vault, passphrase_file
    check_inputs(*inputs)
    check_output(output, lib.RK_OUTPUT_PUBLIC, inputs=inputs)
    with reading(file) as message, open_vault_to_sign(vault, passphrase_file, backend) as opened:
        signer = opened.load(key)
        scheme(signer.algorithm, hash, prehashed, format)  # a typo fails before a long read
        e = digest(message, signer.algorithm, hash, prehashed)
        signature = signer.sign(e, hash=hash, prehashed=True, format=format)
    write(output, lib.RK_OUTPUT_PUBLIC, signature)
    admit_simulation(opened, backend)


@commands.command()
def verify(
    file: File,
    public_key: Annotated[
        str,
        Option("-p", "--public-key", metavar="PUB", help="A public key, certificate or key file."),
    ],
    signature: Annotated[str, Option("-s", "--signature", metavar="SIG", help="The signature.")],
    algorithm: Algorithm = None,
    hash: Hash = None,
    prehashed: Prehashed = False,
    format: Format = None,
    vault: VaultPath = None,
    passphrase_file: PassphraseFile = None,
    backend: Backend = "auto",
) -> None:
    """Check a file's signature. It needs no vault."""
    check_inputs(file, public_key, signature)
    verifier = load_public_key(public_key, algorithm=algorithm)
    scheme(verifier.algorithm, hash, prehashed, format)
    with reading(signature) as source:
        claim = source.read(SMALL_FILE)
    with reading(file) as message:
        e = digest(message, verifier.algorithm, hash, prehashed)
    verifier.verify(claim, e, hash=hash, prehashed=True, format=format)
    print("The signature is valid.")
