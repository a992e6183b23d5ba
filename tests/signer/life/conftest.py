import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import regkey
from verification.model import model

from .samples import KEYS, PASSPHRASE, SAMPLES, VAULT


@dataclass
class Rotation:
    old: model.Master
    new: model.Master
    flags = (
        *("--vault", "old.json", "--passphrase-file", "old.txt"),
        *("--to", "new.json", "--to-passphrase-file", "new.txt"),
    )

    def __call__(self, keys, **changes):
        options = {"vault": "old.json", "passphrase_file": "old.txt", "to": "new.json"}
        options |= {"to_passphrase_file": "new.txt", "in_place": "output" not in changes}
        regkey.rewrap(keys, **options | changes)

    def open_new(self):
        return regkey.Vault.open("new.json", passphrase_file="new.txt", backend="simulated")


@pytest.fixture
def rotate():
    """The samples are here, their vault as old.json. rotate(keys) moves some to new.json."""
    for name in KEYS:
        shutil.copy(SAMPLES / name, name)
    shutil.copy(VAULT, "old.json")
    Path("old.txt").write_bytes(PASSPHRASE)
    Path("new.txt").write_text("another")
    regkey.Vault.create("new.json", passphrase_file="new.txt", kdf_cost=8).close()
    return Rotation(
        model.open_vault(VAULT, PASSPHRASE), model.open_vault(Path("new.json"), b"another")
    )
