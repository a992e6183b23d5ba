"""The options that several commands share, and opening the vault that they name."""

from typing import Annotated

from .._algorithms import ALGORITHMS
from .._arguments import Option
from .._console import note
from .._native import Passphrase, c_string, lib, text
from .._vault import Vault

VaultPath = Annotated[
    str | None,
    Option(
        "--vault",
        variable="REGKEY_VAULT",
        metavar="FILE",
        help="The vault. Default: ~/.local/share/regkey/vault.json, following XDG_DATA_HOME.",
    ),
]
PassphraseFile = Annotated[
    str | None,
    Option(
        "--passphrase-file",
        variable="REGKEY_PASSPHRASE_FILE",
        metavar="FILE",
        help="Read the vault's passphrase from here, not from the terminal.",
    ),
]
Backend = Annotated[
    str,
    Option(
        "--backend", variable="REGKEY_BACKEND", metavar="NAME", help="auto, kernel or simulated."
    ),
]
Algorithm = Annotated[
    str | None, Option("-a", "--algorithm", metavar="NAME", help=f"{', '.join(ALGORITHMS)}.")
]


def vault_path(given: str | None) -> str:
    return text(lib.rk_default_vault_path()) if given is None else given


def open_for(purpose: int, given: str | None, passphrase_file: str | None, backend: str) -> Vault:
    source = Passphrase(passphrase_file)
    return Vault(lib.rk_vault_open_for(purpose, c_string(given), source.handle, c_string(backend)))


def open_vault(given: str | None, passphrase_file: str | None, backend: str) -> Vault:
    return open_for(lib.RK_TO_MAKE_KEYS, given, passphrase_file, backend)


def open_vault_to_sign(given: str | None, passphrase_file: str | None, backend: str) -> Vault:
    return open_for(lib.RK_TO_USE_KEYS, given, passphrase_file, backend)


def admit_simulation(vault: Vault, backend: str) -> None:
    """Say so if `auto` meant the simulated backend. Call it last: an error must stand alone."""
    if backend == "auto" and vault.backend == "simulated":
        note("note: used the simulated backend, which resists neither root nor a cold boot.")
