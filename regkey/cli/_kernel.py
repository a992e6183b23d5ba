"""regkey unlock, lock and kmod export."""

from pathlib import Path
from typing import Annotated

from .. import _kmod
from .._arguments import Argument, Option
from .._backends import is_kernel
from .._console import note
from .._errors import Error, WrongPassphrase
from .._files import check_inputs
from .._native import Passphrase, checked, lib, text
from .._values import c_path
from ._interruption import interruptible
from ._options import Backend, PassphraseFile, VaultPath, vault_path
from ._status import kernel_info


def refuse_simulation(backend: str) -> None:
    if not is_kernel(backend) and backend != "auto":
        raise Error("only the kernel backend is unlocked and locked. Choose --backend kernel.")


def positive(word: str) -> int:
    if int(word) < 1:
        raise ValueError(word)
    return int(word)


def unlock(
    tries: Annotated[
        int,
        Option("--tries", metavar="N", convert=positive, help="How often to ask on the terminal."),
    ] = 1,
    vault: VaultPath = None,
    passphrase_file: PassphraseFile = None,
    backend: Backend = "auto",
) -> None:
    """Put the master key into the debug registers of every CPU. For root."""
    refuse_simulation(backend)
    check_inputs(vault, passphrase_file)
    source = Passphrase(passphrase_file)
    with interruptible(lambda: f"The kernel module is {text(kernel_info().state)}."):
        for left in reversed(range(tries if passphrase_file is None else 1)):
            try:
                checked(lib.rk_kernel_unlock(c_path(vault_path(vault)), source.handle))
                break
            except WrongPassphrase:
                if not left:
                    raise
                note("That passphrase is wrong. Try again.")
        info = kernel_info()
        note(f"Unlocked vault {text(info.id)} on {info.cpus_with_key} of {info.cpus_online} CPUs.")


def lock(
    vault: VaultPath = None, passphrase_file: PassphraseFile = None, backend: Backend = "auto"
) -> None:
    """Clear the debug registers, which stops all signing. For root."""
    refuse_simulation(backend)
    checked(lib.rk_kernel_lock())
    note("Locked. No CPU holds a master key.")


def export(
    directory: Annotated[str, Argument("DIR", help="A new or empty directory.")],
) -> None:
    """Write the module's sources, to change them or to install them by hand.

    They come with a dkms.conf, a udev rule and systemd's units. In the place of `regkey kmod
    install`, run as root `dkms install DIR` and `groupadd -r regkey`, copy DIR/60-regkey.rules to
    /etc/udev/rules.d, and run `modprobe regkey`.
    """
    _kmod.export(Path(directory))
    note(f"Wrote the module's sources to {directory}. Install them with `dkms install`.")
