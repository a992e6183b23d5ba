"""A key on Curve25519, all of whose secrets the experimenter knows."""

from collections.abc import Iterator
from pathlib import Path

import regkey
from attacks.harness.keys import Keys
from attacks.harness.secrets import Secret, aes_key_forms
from regkey.experiment import KnownKey

from ..model import model
from ..model.model_25519 import HEADERS, Key, little, number


class Keys25519:
    """One key as NAME.plain and NAME.pem, beside the files of `vault` and under its master key."""

    def __init__(self, vault: Keys, algorithm: str) -> None:
        self.vault, self.known = vault, KnownKey.generate(algorithm)
        self.plain = self.known.save(vault.directory / f"{algorithm}.plain")
        self.path: Path = self.plain.with_suffix(".pem")
        with regkey.Vault.open(
            vault.vault, passphrase=vault.passphrase, backend="simulated"
        ) as opened:
            opened.import_key(self.plain).save(self.path)
        self.model = Key.unwrapped(vault.master, model.read_key_file(self.path))

    def secrets(self, message: bytes) -> Iterator[Secret]:
        """Those that a search for `known` leaves out, with what signing `message` brings."""
        yield from self.vault.secrets()
        both = self.vault.master.wrapping_key(HEADERS[self.model.algorithm])
        for half in both[:32], both[32:]:
            yield from aes_key_forms("wrapping key", half)
        if self.model.algorithm == "ed25519":
            yield from self.model.secrets_of_signing(message)
        else:
            scalar = number(self.model.private)  # the ladder moves it up, a bit at a time
            yield from (("scalar, shifted", little(scalar << bits, 33)) for bits in range(8))
