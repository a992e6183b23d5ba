"""Which key of a file counts: the first, and never one that is commented out or quoted."""

import base64
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import pytest
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)

import regkey
from tests.support import SAVED_AS, openssl
from tests.support.keys import point_of

COMMENTS = ["#", "# ", "\t# ", "## was: ", "//", "// ", "; ", "> ", ">", "-- ", "% ", "| "]


@dataclass
class Forms:
    """One key, as each kind of text."""

    public: regkey.PublicKey
    private: str
    wrapped: str
    spki: str
    certificate: str
    ssh: str
    rfc4716: str


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    def make(vault):
        path = tmp_path_factory.mktemp("key") / "key.pem"
        path.write_bytes(openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout"))
        key = vault.import_key(path)
        key.save(wrapped := path.with_name("wrapped.pem"))
        public = load_pem_private_key(path.read_bytes(), None).public_key()
        line = public.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
        body = base64.encodebytes(base64.b64decode(line.split()[1])).decode()
        return Forms(
            key.public_key(),
            path.read_text(),
            wrapped.read_text(),
            key.public_key().to_pem().decode(),
            openssl("req", "-x509", "-key", path, "-subj", "/CN=test").decode(),
            line + "\n",
            f"---- BEGIN SSH2 PUBLIC KEY ----\n{body}---- END SSH2 PUBLIC KEY ----\n",
        )

    with regkey.Vault.ephemeral() as vault:
        return make(vault), make(vault)


def saved(content):
    Path("keys").write_bytes(content.encode() if isinstance(content, str) else content)
    return "keys"


def public_key_in(content):
    return regkey.load_public_key(saved(content))


PUBLIC_FORMS = ["wrapped", "spki", "certificate", "ssh", "rfc4716"]


@pytest.mark.parametrize("form", PUBLIC_FORMS)
def test_a_public_key_that_is_commented_out(keys, form):
    old, new = keys
    for mark in COMMENTS:
        for dead in indent(getattr(old, form), mark), mark + getattr(old, form):
            for live in PUBLIC_FORMS:
                assert public_key_in(dead + getattr(new, live)) == new.public, mark
            with pytest.raises(regkey.Error, match="commented out"):
                public_key_in(dead)


def test_a_private_key_that_is_commented_out(keys, vault):
    old, new = keys
    vault.import_key(saved(old.private)).save("old")
    vault.import_key(saved(new.private)).save("new")
    for read, dead, live in [
        (vault.import_key, old.private, new.private),
        (vault.load, Path("old").read_text(), Path("new").read_text()),
    ]:
        for commented in indent(dead, "# "), "#" + dead:
            assert read(saved(commented + live)).public_key() == new.public
            with pytest.raises(regkey.Error):
                read(saved(commented))
    with pytest.raises(regkey.Error, match="commented out"):
        vault.import_key(saved(indent(old.private, "# ")))


@pytest.mark.parametrize(
    "template",
    [
        "# {old}\n{new}",
        "{new} replaces {old}",
        "{new} not a -----BEGIN REGKEY PRIVATE KEY-----",
        'command="echo {old} >>log",no-pty {new}',
        'command="echo \\" {old} \\"" {new}',
        'command="never closed {old}\n{new}',
        '"{old}"\n{new}',
        "no-pty # {old}\n{new}",
        "The key was {old}\n{new}",
        "-----BEGIN PUBLIC KEY----- starts another form\n{new}",
        "@revoked * {old}\nhost,192.0.2.1 {new}",
        "@cert-authority *.example {old}\n|1|c2FsdA==|aGFzaA== {new}",
        "ssh-gateway {new}\n{old}",
        "[host]:2222\t{new}\n{old}",
        'me@example namespaces="git,file" {new}\n{old}',
    ],
)
def test_ssh_lines(keys, template):
    old, new = keys
    text = template.format(old=old.ssh.strip(), new=new.ssh.strip()) + "\n"
    for save in str.encode, *SAVED_AS.values():
        assert public_key_in(save(text)) == new.public


def test_a_revoked_ssh_key(keys):
    line = keys[0].ssh
    for text in f"@revoked * {line}", f"host {line}@revoked * {line}":
        with pytest.raises(regkey.Error, match="marked @revoked"):
            public_key_in(text)


def test_a_key_quoted_inside_another(keys):
    old, new = keys
    header = f'----\nComment: "was \\\n{old.ssh.strip()}"\n'
    assert public_key_in(new.rfc4716.replace("----\n", header, 1)) == new.public
    request = "req", "-x509", "-key", saved(new.private), "-subj", "/CN=test", "-outform", "DER"
    quoted = f"\n{old.wrapped}{old.spki}{old.ssh}".encode().hex()
    assert public_key_in(openssl(*request, "-addext", f"1.2.3=DER:{quoted}")) == new.public


def test_hex_among_comments(vault):
    old, new = (vault.generate("bip340").public_key() for _ in range(2))
    old_x, new_x = (point_of(key)[:32].hex() for key in (old, new))
    assert public_key_in(f"# {old_x}\n{new_x} # not {old_x}\n#{old_x}\n") == new
    for text in f"# {old_x}\n", f"{old_x}\n{new_x}\n":
        with pytest.raises(regkey.Error, match="no valid public key"):
            public_key_in(text)


def test_the_first_of_several_keys_is_taken(keys, vault):
    first, second = keys
    for one in PUBLIC_FORMS:
        for other in PUBLIC_FORMS:
            expected = second if other == "wrapped" != one else first
            assert public_key_in(getattr(first, one) + getattr(second, other)) == expected.public
    assert vault.import_key(saved(first.private + second.private)).public_key() == first.public


def test_files_that_were_joined(keys, vault):
    key = keys[0]
    for joint in "", "\n\ufeff":
        assert public_key_in(key.private.strip() + joint + key.certificate) == key.public
        joined = saved(key.certificate.strip() + joint + key.private)
        assert vault.import_key(joined).public_key() == key.public


def test_no_later_key_stands_in_for_a_damaged_one(keys, vault):
    first, second = keys
    for read, form, later in (
        (vault.import_key, first.private, second.private),
        (regkey.load_public_key, first.spki, second.certificate),
    ):
        lines = form.splitlines(keepends=True)
        for broken in lines[:2], lines[:1] + lines[2:]:
            with pytest.raises(regkey.Error, match="damaged|no valid"):
                read(saved("".join(broken) + later))
