"""The files in $REGKEY_KEYS, as an operator has them, and what is said when they will not do."""

import os
import shutil
import struct
import sys
from ctypes import CDLL, byref, c_ulong, create_string_buffer
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.serialization import Encoding

from regkey._algorithms import ALGORITHMS
from regkey.cli import _pkcs11
from regkey.experiment import KnownKey, Process
from tests import ROOT
from tests.support import PEM_SAVED_AS, openssl
from tests.support.keyring import PASSPHRASE, certificate

from .cryptoki import CK, mechanism, refused
from .judge import check_ecdsa, digest, hash_of

pytestmark = pytest.mark.slow

EC = "ecdsa-p256"
IN_CLOSE_NOWRITE, IN_OPEN = 0x10, 0x20


def sign(session, label=EC):
    return session.sign(label, mechanism("ECDSA"), digest())


def der_of(pem):
    return x509.load_pem_x509_certificate(pem).public_bytes(Encoding.DER)


def test_the_command_prints_the_modules_path(keys, cli):
    assert cli("pkcs11", "path").stdout == bytes(_pkcs11.MODULE) + b"\n"


def test_a_build_without_the_module_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(_pkcs11, "MODULE", Path("missing"))
    with pytest.raises(_pkcs11.Unsupported, match="apt install libp11-kit-dev"):
        _pkcs11.path()


def test_labels_are_names_without_the_extension(begin, keyring, capfd):
    for name in "a.pem", "a.pem~", "b.c.key", "bare", "caf\udce9 ;%.pem", ".hidden.pem":
        keyring.copy(EC, f"keys/{name}")
    Path("keys/link.pem").symlink_to("a.pem")
    Path("keys/folder.pem").mkdir()
    os.mkfifo("keys/pipe.pem")
    for other in keyring.plain_file(EC), keyring.vault_path:
        shutil.copy(other, "keys")
    Path("keys/empty").touch()
    Path("keys/large").write_bytes(bytes(2**21))
    session = begin()
    assert session.labels() == [b"a", b"b.c", b"bare", b"caf\xe9 ;%", b"link"]
    assert len({session.get(key, "ID") for key in session.find()}) == 5
    check_ecdsa(keyring.public(EC), sign(session, b"caf\xe9 ;%"))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("form", PEM_SAVED_AS)
def test_files_as_editors_save_them(begin, keyring, form):
    pem = certificate(keyring.public(EC), "leaf")
    for name, text in ("key.pem", keyring.file(EC).read_text()), ("key.crt", pem.decode()):
        Path("keys", name).write_bytes(PEM_SAVED_AS[form](text))
    session = begin()
    check_ecdsa(keyring.public(EC), sign(session, "key"))
    assert session.get(session.one("key", "CERTIFICATE"), "VALUE") == der_of(pem)


@pytest.mark.parametrize("mark", ["» ", "> ", "# ", "\N{NO-BREAK SPACE}", "\N{ZERO WIDTH SPACE}"])
def test_what_is_quoted_in_a_file_does_not_count(begin, keyring, capfd, mark):
    old = keyring.file("rsa-2048").read_text() + certificate(keyring.public(EC), "old").decode()
    quoted = "".join(mark + line for line in old.splitlines(keepends=True)).encode()
    Path("keys/key.pem").write_bytes(quoted + keyring.file("rsa-1024").read_bytes())
    Path("keys/retired.pem").write_bytes(quoted)
    session, out = begin(), create_string_buffer(512)
    session.SignInit(mechanism("SHA256_RSA_PKCS"), session.one("key"))
    session.Sign(b"m", 1, out, byref(c_ulong(128)))
    expected = keyring.plain("rsa-1024").sign(b"m", padding.PKCS1v15(), hash_of("SHA256"))
    assert out.raw == expected.ljust(512, b"\0")
    modulus = keyring.public("rsa-1024").public_numbers().n.to_bytes(128)
    assert [session.get(each, "MODULUS") for each in session.find()] == [modulus, modulus]
    assert "retired.pem holds no RegKey key, except one that is" in capfd.readouterr().err


def test_a_file_is_opened_once_and_may_then_change(begin, keyring):
    file = Path("keys/key.pem")
    file.write_bytes(keyring.file(EC).read_bytes() + certificate(keyring.public(EC), "leaf"))
    libc = CDLL(None)
    with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        libc.inotify_add_watch(events.fileno(), bytes(file), IN_OPEN | IN_CLOSE_NOWRITE)
        session = begin()
        seen = [mask for _, mask, _, _ in struct.iter_unpack("iIII", events.read(4096))]
    assert seen == [IN_OPEN, IN_CLOSE_NOWRITE]
    keyring.copy("ecdsa-p384", file)
    check_ecdsa(keyring.public(EC), sign(session, "key"))


def test_a_certificate_with_a_compressed_point_finds_its_key(begin, keyring):
    openssl("ec", "-in", keyring.plain_file(EC), "-conv_form", "compressed", "-out", "plain")
    openssl("req", "-x509", "-key", "plain", "-subj", "/CN=leaf", "-out", "keys/leaf.crt")
    session = begin(EC)
    sizes = [len(session.get(each, "PUBLIC_KEY_INFO")) for each in session.find(LABEL=EC)]
    assert sizes == [91, 91, 59]


def test_a_certificate_takes_its_keys_label_and_id_and_a_chain_its_own(begin, keyring):
    root = "Café Root", keyring.plain("ecdsa-p384")
    authority = certificate(root[1].public_key(), root[0], root)
    leaf, rsa = (certificate(keyring.public(name), "leaf", root) for name in (EC, "rsa-2048"))
    Path("keys/both.pem").write_bytes(leaf + keyring.file(EC).read_bytes() + authority)
    Path("keys/again.crt").write_bytes(leaf + authority)
    Path("keys/any name.der").write_bytes(der_of(rsa))
    session = begin("rsa-2048")
    labels = [
        session.get(each, "LABEL") for each in session.find(CLASS=CK.O_CERTIFICATE, TOKEN=True)
    ]
    assert sorted(labels) == ["CN=Café Root".encode(), b"both", b"rsa-2048"]
    assert sorted(session.labels("CERTIFICATE")) == [b"both", b"rsa-2048"]  # by class alone
    for label, pem in ("both", leaf), ("rsa-2048", rsa):
        [found] = session.find(CLASS=CK.O_CERTIFICATE, ID=session.get(session.one(label), "ID"))
        assert session.get(found, "VALUE") == der_of(pem)
        [issuer] = session.find(SUBJECT=session.get(found, "ISSUER"))
        assert session.get(issuer, "VALUE") == der_of(authority)
    usual = x509.SubjectKeyIdentifier.from_public_key(keyring.public(EC)).digest
    assert session.get(session.one("both"), "ID") == usual


def test_a_file_that_is_left_out_is_named_and_the_rest_work(begin, keyring, capfd):
    text = keyring.file(EC).read_text()
    Path("keys/1\n\x1b.pem").write_text(text[:150])
    Path("keys/2.pem").write_text(text.replace(text.splitlines()[2] + "\n", ""))
    Path("keys/3.pem").symlink_to("nowhere")
    keyring.vault.generate("sm2").save("keys/4.pem")
    Path("keys/5.crt").write_bytes(certificate(keyring.public(EC), "leaf")[:200])
    session = begin(EC)
    assert (session.labels(), session.labels("CERTIFICATE")) == ([EC.encode()], [])
    causes = (
        "1??.pem is damaged",
        "2.pem is damaged",
        "3.pem: No such",
        "has no sm2",
        "5.crt is dam",
    )
    for line, cause in zip(capfd.readouterr().err.splitlines(), causes, strict=True):
        assert cause in line


def test_every_algorithm_is_shown_but_those_that_pkcs11_lacks(begin, keyring):
    names = [name for name, row in ALGORITHMS.items() if row.bits in (0, 1024)]
    for name in names:
        keyring.vault.generate(name).save(f"keys/{name}.pem")
    shown = {label.decode() for label in begin().labels()}
    assert set(names) - shown == {"schnorr-p256", "bip340", "sm2"}


@pytest.mark.parametrize(("setting", "cause"), [("", "Set REGKEY_KEYS"), ("gone", "No such file")])
def test_without_a_directory_the_slot_is_empty(module, monkeypatch, capfd, setting, cause):
    monkeypatch.setenv("REGKEY_KEYS", setting)
    module.Initialize(None)
    assert (module.slots(), module.listing(module.GetSlotList, 0)) == ([], [0])
    with refused("TOKEN_NOT_PRESENT"):
        module.GetTokenInfo(0, bytes(999))
    assert cause in capfd.readouterr().err


def test_listing_needs_no_vault_and_signing_says_why_it_cannot(
    begin, keyring, vault, monkeypatch, capfd
):
    vault.generate().save("keys/foreign.pem")
    monkeypatch.setenv("REGKEY_PASSPHRASE_FILE", "passphrase")  # the other vault's
    session = begin(EC)
    assert session.labels() == [EC.encode(), b"foreign"]
    assert capfd.readouterr().err == ""
    with refused("DEVICE_ERROR"):
        sign(session)
    assert "wrong passphrase" in capfd.readouterr().err
    Path("passphrase").write_bytes(PASSPHRASE)
    with refused("DEVICE_ERROR"):
        sign(session, "foreign")
    assert "foreign.pem belongs to another vault" in capfd.readouterr().err
    check_ecdsa(keyring.public(EC), sign(session))


CALLER = """
import sys
sys.path.insert(0, sys.argv[1])
from tests.front_ends.pkcs11.cryptoki import Module, Session, mechanism
module = Module(sys.argv[2])
module.Initialize(None)
Session(module).sign("ecdsa-p256", mechanism("ECDSA"), bytes(32))
held = [open(name, "rb").read() for name in sys.argv[3:]]
input("signed")
"""


@pytest.mark.parametrize("held", [[], ["keys/plain", "keys/passphrase"]], ids=["ours", "control"])
def test_a_caller_gets_no_secret_even_if_they_lie_among_the_keys(keys, keyring, monkeypatch, held):
    keys(EC)
    key = KnownKey.load(shutil.copy(keyring.plain_file(EC), "keys/plain"))
    Path("keys/passphrase").write_bytes(PASSPHRASE)
    monkeypatch.setenv("REGKEY_PASSPHRASE_FILE", "keys/passphrase")
    command = [sys.executable, "-c", CALLER, ROOT, _pkcs11.MODULE, *held]
    with Process(command, ready="signed") as caller:
        capture = caller.capture()
    assert bool(capture.find_values([("passphrase", PASSPHRASE)]).hits) == bool(held)
    if held:
        assert capture.find(key).hits
    else:
        assert (findings := capture.find(key)).complete
        assert not findings.hits
