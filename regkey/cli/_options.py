"""The options that several commands share, and opening the vault that they name."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from .._console import note
from .._vault import Vault

VaultPath = Annotated[
    str | None,
    Option(
        "--vault",
        envvar="REGKEY_VAULT",
        metavar="FILE",
        help="The vault. Default: ~/.local/share/regkey/vault.json, following XDG_DATA_HOME.",
    ),
]
PassphraseFile = Annotated[
    str | None,
    Option(
        "--passphrase-file",
        envvar="REGKEY_PASSPHRASE_FILE",
        metavar="FILE",
        help="Read the vault's passphrase from here, not from the terminal.",
    ),
]
Backend = Annotated[
    str,
    Option("--backend", envvar="REGKEY_BACKEND", metavar="NAME", help="auto, kernel or simulated."),
]
Algorithm = Annotated[
    str | None, Option("-a", "--algorithm", metavar="NAME", help="ecdsa-p256, the default.")
]


def vault_path(given: str | None) -> str:
    if given is not None:
        return given
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    return str((data if data.is_absolute() else Path.home() / ".local/share") / "regkey/vault.json")


def open_vault(path: str | None, passphrase_file: str | None, backend: str) -> Vault:
    return Vault.open(vault_path(path), passphrase_file=passphrase_file, backend=backend)


def admit_simulation(vault: Vault, backend: str) -> None:
    """Say so if `auto` meant the simulated backend. Call it last: an error must stand alone."""
    if backend == "auto" and vault.backend == "simulated":
        note("note: used the simulated backend, which resists neither root nor a cold boot.")
