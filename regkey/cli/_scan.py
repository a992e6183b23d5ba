"""regkey scan."""

from typing import Annotated

from .._arguments import Argument, Option
from .._console import Status
from .._errors import Error
from .._streams import check_readers


def scan(
    dump: Annotated[str, Argument("DUMP", help="LiME, AVML, an ELF core or raw bytes.")],
    key: Annotated[
        str | None,
        Option("--key", metavar="PLAIN_KEY", help="Find any 8 bytes of this private key."),
    ] = None,
    public_key: Annotated[
        str | None,
        Option("--public-key", metavar="PUB", help="Find this one's private key, if it is whole."),
    ] = None,
    algorithm: Annotated[
        str | None,
        Option(
            "-a",
            "--algorithm",
            metavar="NAME",
            help="PUB's, such as bip340 or ed25519 for a key in hex.",
        ),
    ] = None,
    decay: Annotated[
        float | None,
        Option(
            "--decay",
            metavar="RATE",
            convert=float,
            help="Also find a copy that has decayed: a fraction such as 0.2.",
        ),
    ] = None,
    effort: Annotated[
        float | None,
        Option(
            "--effort", metavar="N", convert=float, help="Multiply the budget of a repair by N."
        ),
    ] = None,
    key_passphrase_file: Annotated[
        str | None,
        Option("--key-passphrase-file", metavar="FILE", help="If PLAIN_KEY is encrypted."),
    ] = None,
    trust_dump: Annotated[
        bool,
        Option("--trust-dump", help="Let a dump that may be blind, as gcore's may, be clean."),
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Report as JSON.")] = False,
) -> Status:
    """Search a memory dump for a private key.

    Exit status: 0 not found; 1 found; 3 not found, but the dump is incomplete or may be blind, or
    a repair gave up.
    """
    from ..forensics import (
        _scan,  # only now: `regkey --help` reads this module too
        read_dump,
    )
    from ..forensics._cffi import lib

    check_readers(lib, (dump, key, public_key, key_passphrase_file))
    if effort is not None and (decay is None or public_key is None):
        raise Error("--effort is for a repair, which takes --public-key and --decay.")
    memory = read_dump(dump, trust=trust_dump)
    if key is not None and public_key is None:
        report = _scan.by_key(memory, key, key_passphrase_file, decay)
    elif public_key is not None and key is None:
        report = _scan.by_public_key(
            memory, public_key, algorithm, decay, 1 if effort is None else effort
        )
    else:
        raise Error("give one of --key and --public-key.")
    print(report.as_json() if as_json else report.as_text())
    return report.status
