"""Ed25519 and X25519 on the kernel backend."""

import json
import mmap
from pathlib import Path

import pytest

from regkey.experiment import KnownKey
from verification.model import model
from verification.model.model_25519 import Key

USE = """
import regkey
vault = regkey.Vault.open(backend="kernel")
signer, agreer = vault.import_key("ed25519.plain"), vault.generate("x25519")
signer.save("ed25519.pem")
agreer.save("x25519.pem")
print(signer.sign(b"short").hex(), signer.sign(bytes(100_000)).hex())
print(agreer.exchange(agreer.public_key()).hex())
"""


def known(rig, name):
    return Key.unwrapped(rig.keys.master, model.parse_key(rig.guest.read(name).decode()))


@pytest.fixture
def key(rig):
    """An Ed25519 key that the other backend has made, as key.pem in the guest."""
    with rig.keys.open_vault() as vault:
        vault.generate("ed25519").save("key.pem")
    rig.put("key.pem", Path("key.pem").read_bytes())
    return Key.unwrapped(rig.keys.master, model.read_key_file(Path("key.pem")))


def test_importing_generating_signing_and_deriving(rig):
    KnownKey.generate("ed25519").save("plain")
    rig.put("ed25519.plain", Path("plain").read_bytes())
    rig.put("use.py", USE.encode())
    results = [*map(bytes.fromhex, rig.run("python3 use.py", user="signer").stdout.split())]
    signer, agreer = known(rig, "ed25519.pem"), known(rig, "x25519.pem")
    assert results == [
        *map(signer.sign, (b"short", bytes(100_000))),
        agreer.exchange(agreer.public),
    ]


def test_a_caller_who_rewrites_hides_or_holds_up_a_long_message(rig, key, vault_files):
    rig.put("other.json", vault_files.path.read_bytes())
    rig.put("other.passphrase", vault_files.passphrase)
    seen = json.loads(rig.run("python3 long_messages.py key.pem requests").stdout)
    zeros, other = (
        key.sign(bytes([first]).ljust(3 * mmap.PAGESIZE, b"\0")).hex() for first in (0, 1)
    )
    *signatures, refusal = seen.pop("rewritten")
    assert (set(signatures), "the message changed" in refusal) == ({zeros, other}, True)
    assert "could not read" in seen.pop("unreadable")
    assert "locked" in seen.pop("locked")
    assert "now holds another vault" in seen.pop("another vault")
    assert seen == {"locked and unlocked": zeros}


@pytest.mark.exhaustive
def test_64_mib_take_no_memory_of_the_kernels(rig, key):
    seen = json.loads(rig.run("python3 long_messages.py key.pem memory 64", timeout=900).stdout)
    assert seen["signature"] == key.sign(bytes(64 << 20)).hex()
    assert (seen["readings"] > 10, seen["growth"] < 1024) == (True, True), seen
