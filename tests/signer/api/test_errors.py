"""Errors have kinds, and each front end words its own next step."""

import pickle
import re

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed448

import regkey
from regkey import forensics
from regkey._failures import FAILURES, error_for
from regkey._native import ffi
from regkey.cli._advice import NEXT_STEPS, line_for
from tests import ROOT

FLAG = re.compile(r"(?<![\w-])--[a-z]")


def plain(path, key, passphrase=None):
    how = forms.BestAvailableEncryption(passphrase) if passphrase else forms.NoEncryption()
    path.write_bytes(key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, how))
    return path


def raised(kind, call, *arguments, **options):
    with pytest.raises(regkey.Error) as caught:
        call(*arguments, **options)
    assert type(caught.value) is kind
    assert not FLAG.search(str(caught.value))
    return caught.value


def test_a_wrong_passphrase_comes_through_the_helper(tmp_path, vault):
    regkey.Vault.create(path := tmp_path / "vault", passphrase="right", kdf_cost=8).close()
    raised(regkey.WrongPassphrase, regkey.Vault.open, path, passphrase="no", backend="simulated")
    key = plain(tmp_path / "key", ec.generate_private_key(ec.SECP256R1()), b"right")
    (wrong := tmp_path / "wrong").write_text("wrong")
    raised(regkey.WrongPassphrase, vault.import_key, key, passphrase_file=wrong)
    raised(regkey.WrongPassphrase, forensics.find_key, [], key, passphrase_file=wrong)


def test_another_vaults_key_and_a_closed_vault(tmp_path, vault):
    with regkey.Vault.ephemeral() as other:
        (key := other.generate()).save(path := tmp_path / "key")
    error = raised(regkey.WrongVault, vault.load, path)
    assert line_for(error).endswith("). Choose that one with --vault.")
    assert line_for(pickle.loads(pickle.dumps(error))) == line_for(error)
    raised(regkey.Locked, key.sign, b"message")
    raised(regkey.Locked, other.generate)


def test_what_regkey_lacks_is_unsupported(tmp_path, vault):
    key = vault.generate()
    raised(regkey.Unsupported, vault.generate, "dsa")
    raised(regkey.Unsupported, vault.generate, "ecdsa-p384", mode="split")
    raised(regkey.Unsupported, key.sign, b"message", hash="md5")
    raised(regkey.Unsupported, key.decrypt, bytes(256))
    raised(regkey.Unsupported, key.exchange, key.public_key())
    raised(regkey.Unsupported, vault.generate("ecdh-p256").sign, b"message")
    for foreign in ed448.Ed448PrivateKey.generate(), ec.generate_private_key(ec.SECP521R1()):
        raised(regkey.Unsupported, vault.import_key, plain(tmp_path / "key", foreign))


def test_a_file_with_no_usable_key_is_an_invalid_key(tmp_path, vault):
    vault.generate().save(path := tmp_path / "key")
    whole = path.read_text()
    for text in "", "words", whole[:150]:
        path.write_text(text)
        for read in vault.load, vault.import_key, regkey.load_public_key:
            raised(regkey.InvalidKey, read, path)
    raised(regkey.InvalidKey, vault.load, plain(path, ec.generate_private_key(ec.SECP256R1())))


@pytest.mark.parametrize("mark", ["# ", "> "])
def test_a_key_that_is_commented_out_is_not_called_damaged(tmp_path, vault, mark):
    vault.generate().save(path := tmp_path / "key")
    path.write_text("".join(mark + line for line in path.read_text().splitlines(keepends=True)))
    assert "commented out" in str(raised(regkey.InvalidKey, vault.load, path))


def test_every_failure_has_an_exception_whose_step_names_no_flag():
    codes = {name.removeprefix("RK_E_") for name in ffi.typeof("enum rk_failure").relements}
    assert codes | set(NEXT_STEPS) <= set(FAILURES)
    assert not [name for name in FAILURES if FLAG.search(str(error_for(name, "cause.")))]
    assert FLAG.search(line_for(error_for("NO_VAULT", "cause.")))


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [*((part, "`regkey ") for part in ("keyfiles", "lib", "trusted")), ("provider", FLAG.pattern)],
)
def test_no_message_in_c_names_a_flag_and_none_of_the_librarys_a_command(folder, forbidden):
    sources = [path for path in (ROOT / "csrc" / folder).rglob("*.[ch]") if path.name != "main.c"]
    code = re.sub(r"(?s)/\*.*?\*/", "", "".join(path.read_text() for path in sources))
    strings = re.findall(r'(?<!\')"((?:\\.|[^"\\\n])*)"', code)
    assert len(strings) > 30
    assert not [text for text in strings if FLAG.search(text) or re.search(forbidden, text)]
