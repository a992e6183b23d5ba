"""Other programs' keys: each is read, or its type or format is named."""

import base64
import re
import subprocess
from pathlib import Path

import pytest

import regkey
from regkey.forensics import Chunk, find_key
from tests.support import PEM_SAVED_AS, openssl
from tests.support.der import integer, item, members, octets, oid, pem, sequence
from tests.support.keys import point_of

CIPHERS = [f"aes{bits}-{mode}" for bits in (128, 192, 256) for mode in ("ctr", "cbc")]
CIPHERS += [
    "3des-cbc",
    *(f"{c}@openssh.com" for c in ("aes128-gcm", "aes256-gcm", "chacha20-poly1305")),
]


def ssh_keygen(*options, passphrase=""):
    command = "ssh-keygen", "-q", "-f", "id", "-C", "me@example", "-N", passphrase, *options
    subprocess.run(command, check=True)
    Path("secret").write_text(f"{passphrase}\n")


def exported():
    return subprocess.check_output(["ssh-keygen", "-e", "-m", "PKCS8", "-f", "id.pub"])


@pytest.mark.parametrize("bits", ["256", "384"])
def test_a_plain_openssh_key_and_its_line(vault, bits):
    ssh_keygen("-t", "ecdsa", "-b", bits)
    public = vault.import_key("id").public_key()
    assert public.to_pem() == exported()
    for save in PEM_SAVED_AS.values():
        Path("saved").write_bytes(save(Path("id").read_text()))
        assert vault.import_key("saved").public_key() == public
        Path("saved").write_bytes(save(f'from="10.0.0.1",no-pty {Path("id.pub").read_text()}'))
        assert regkey.load_public_key("saved") == public


@pytest.mark.slow
@pytest.mark.parametrize("cipher", CIPHERS)
def test_an_encrypted_openssh_key(vault, cipher):
    ssh_keygen("-t", "ecdsa", "-Z", cipher, "-a", "2", passphrase="open sésame")
    assert vault.import_key("id", passphrase_file="secret").public_key().to_pem() == exported()
    with pytest.raises(regkey.Error, match="wrong passphrase"):
        vault.import_key("id", passphrase_file="id.pub")


def test_openssh_keys_that_cannot_be_used(vault):
    ssh_keygen("-t", "ed25519")
    private, public = Path("id").read_text().splitlines(), Path("id.pub").read_text().split()
    renamed = [
        base64.b64decode(body).replace(b"ssh-ed25519", b"ssh-unknown")
        for body in ("".join(private[1:-1]), public[1])
    ]
    Path("id").write_bytes(renamed[0])
    Path("id.pub").write_bytes(b"ssh-unknown " + base64.b64encode(renamed[1]))
    for use, path in (vault.import_key, "id"), (regkey.load_public_key, "id.pub"):
        with pytest.raises(regkey.Error, match="unsupported type ssh-unknown"):
            use(path)
    Path("id").unlink()
    ssh_keygen("-t", "ecdsa", "-a", "2", passphrase="sesame")
    binary = base64.b64decode("".join(Path("id").read_text().splitlines()[1:-1]))
    for content, cause in (
        (binary[:63] + b"\xff" + binary[64:], "4096 rounds"),
        (binary[:200], "damaged"),
    ):
        Path("changed").write_bytes(content)
        with pytest.raises(regkey.Error, match=cause):
            vault.import_key("changed", passphrase_file="secret")


def test_an_rsa_key_of_openssh_can_be_imported_and_searched_for(vault):
    ssh_keygen("-t", "rsa", "-b", "2048")
    regkey.load_public_key("id.pub").verify(vault.import_key("id", mode="no-tsx").sign(b"m"), b"m")
    Path("converted").write_bytes(Path("id").read_bytes())
    Path("converted").chmod(0o600)
    subprocess.run(["ssh-keygen", "-q", "-p", "-N", "", "-m", "PEM", "-f", "converted"], check=True)
    der = openssl("rsa", "-in", "converted", "-outform", "DER")
    assert len({hit.secret for hit in find_key([Chunk(0, der)], "id").hits if hit.whole}) == 6


@pytest.mark.parametrize(
    "label", ["PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "KEY"]
)
@pytest.mark.slow
def test_the_content_counts_and_not_the_label(vault, plain, label):
    ssh_keygen("-t", "ecdsa", passphrase="sesame")
    encrypted = "-in", plain.path, "-aes256", "-passout", "file:secret"
    for key, expected in [
        (plain.path.read_bytes(), plain.public),
        (openssl("ec", "-in", plain.path), plain.public),
        (openssl("ec", *encrypted), plain.public),
        (openssl("pkey", *encrypted), plain.public),
        (Path("id").read_bytes(), regkey.load_public_key("id.pub")),
    ]:
        Path("relabelled").write_text(re.sub(r"(?<=BEGIN |--END )[A-Z ]+", label, key.decode()))
        assert vault.import_key("relabelled", passphrase_file="secret").public_key() == expected


def refused(read, content, cause):
    Path("input").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(regkey.Error, match=cause):
        read("input")


def test_other_forms_of_a_public_key(plain):
    ssh_keygen("-t", "ecdsa")
    block = subprocess.check_output(["ssh-keygen", "-e", "-f", "id.pub"], text=True)
    for save in PEM_SAVED_AS.values():
        Path("saved").write_bytes(save(block))
        assert regkey.load_public_key("saved").to_pem() == exported()
    openssl("req", "-x509", "-key", plain.path, "-subj", "/CN=test", "-out", "cert")
    for form in "PEM", "DER":
        openssl("x509", "-in", "cert", "-addtrust", "serverAuth", "-outform", form, "-out", "saved")
        assert regkey.load_public_key("saved") == plain.public


def test_pkcs8_of_version_2(vault, plain):
    _, algorithm, key = members(
        openssl("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", "-in", plain.path)
    )

    def version_2(public, *attributes):
        point = item(0x81, b"\0\4", point_of(public))
        return pem("PRIVATE KEY", sequence(integer(1), algorithm, key, *attributes, point))

    for attributes in [], [item(0xA0)]:
        Path("key").write_text(version_2(plain.public, *attributes))
        assert vault.import_key("key").public_key() == plain.public
    refused(vault.import_key, version_2(vault.generate().public_key()), "does not belong")


@pytest.mark.parametrize("form", ["PVK -pvk-none", "MSBLOB"])
def test_microsofts_forms(vault, form):
    openssl("genrsa", "-out", "rsa.pem", "1024")
    openssl("rsa", "-in", "rsa.pem", "-out", "key", "-outform", *form.split())
    public = vault.import_key("key", mode="no-tsx").public_key()
    assert public.to_pem() == openssl("pkey", "-in", "rsa.pem", "-pubout")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("genpkey -algorithm ed448", "type ED448"),
        ("genpkey -algorithm x448", "type X448"),
        ("genpkey -algorithm rsa-pss -pkeyopt bits:1024", "type RSA-PSS"),
        ("genpkey -algorithm dh -pkeyopt group:ffdhe2048", "type DH"),
        ("dsaparam -genkey -noout 1024", "type DSA"),
        ("ecparam -genkey -name brainpoolP256r1", "curve brainpoolP256r1"),
    ],
)
def test_a_type_that_only_openssl_has(vault, command, cause):
    refused(vault.import_key, openssl(*command.split()), f"unsupported {cause}")
    public = openssl("pkey", "-in", "input", "-pubout")
    refused(regkey.load_public_key, public, f"unsupported {cause}")


def test_a_type_or_curve_that_openssl_lacks_too(vault, plain):
    certificate = openssl("req", "-x509", "-key", plain.path, "-subj", "/CN=a", "-outform", "DER")
    ec, p256 = oid("1.2.840.10045.2.1"), oid("1.2.840.10045.3.1.7")
    for old, cause in (ec, "type 1.2.840.10045.2.99"), (p256, "curve 1.2.840.10045.3.1.99"):
        for read, content in [
            (
                vault.import_key,
                openssl("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", "-in", plain.path),
            ),
            (
                regkey.load_public_key,
                openssl("pkey", "-in", plain.path, "-pubout", "-outform", "DER"),
            ),
            (regkey.load_public_key, certificate),
        ]:
            refused(read, content.replace(old, old[:-1] + b"\x63"), f"unsupported {cause}")
    sec1 = sequence(integer(1), octets(bytes(range(32))), item(0xA0, oid("1.2.3")))
    refused(vault.import_key, sec1, "unsupported curve 1.2.3")


def test_a_curve_with_no_name(vault, plain):
    curve = openssl("ecparam", "-name", "prime256v1", "-param_enc", "explicit", "-outform", "DER")
    generator = members(curve)[3]
    Path("curve").write_bytes(curve.replace(generator, octets(b"\4" + point_of(plain.public))))
    if b"OpenSSL 3." not in openssl("version"):
        pytest.skip("OpenSSL 4 makes no key on a curve that has no name")
    key = openssl("ecparam", "-inform", "DER", "-in", "curve", "-genkey", "-outform", "PEM")
    refused(vault.import_key, key, "no named curve")
    refused(regkey.load_public_key, openssl("pkey", "-in", "input", "-pubout"), "no named curve")


@pytest.mark.parametrize(
    "name",
    ["ssh-dss", "sk-ecdsa-sha2-nistp256@openssh.com", "ssh-dss-cert-v01@openssh.com"],
)
def test_a_type_of_openssh_is_named_with_no_passphrase(vault, name):
    def strings(*values):
        return b"".join(len(value).to_bytes(4) + value for value in values)

    public = strings(name.encode(), bytes(32))
    header = strings(b"aes256-ctr", b"bcrypt", strings(b"salt") + (1).to_bytes(4))
    private = b"openssh-key-v1\0" + header + (1).to_bytes(4) + strings(public, bytes(64))
    refused(vault.import_key, pem("OPENSSH PRIVATE KEY", private), f"unsupported type {name}")
    line = f"{name} {base64.b64encode(public).decode()}\n"
    refused(regkey.load_public_key, line, f"unsupported type {name}")


FOREIGN = [
    ("PuTTY", "PuTTY-User-Key-File-3: ecdsa-sha2-nistp256\r\nEncryption: none\r\n"),
    ("minisign", "untrusted comment: a key\nRWQ=\n"),
    ("OpenPGP", pem("PGP PRIVATE KEY BLOCK", bytes(40))),
    ("OpenPGP", pem("PGP PUBLIC KEY BLOCK", bytes(40))),
    ("OpenPGP", b"\x98\x33\x04" + bytes(50)),
    ("OpenPGP", b"\xc5\xc0\x10\x06" + bytes(207)),
    ("JKS", b"\xfe\xed\xfe\xed\0\0\0\2"),
    ("Microsoft", b"\6\2\0\0\0\xa4\0\0RSA1"),
    ("TPM", pem("TSS2 PRIVATE KEY", sequence(oid("2.23.133.10.1.3")))),
    ("certificate request", pem("CERTIFICATE REQUEST", sequence())),
    ("ssh.com", "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n"),
]


@pytest.mark.parametrize(("name", "content"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_a_foreign_format_is_named(vault, name, content):
    for read in vault.import_key, regkey.load_public_key:
        refused(read, content, f"{name}.*, which RegKey does not read")


def test_a_private_key_in_the_place_of_a_public_one(plain):
    ssh_keygen("-t", "ecdsa")
    export = "pkcs12", "-export", "-nocerts", "-passout", "pass:", "-inkey", plain.path
    for content, cause in [
        (openssl("pkey", "-in", plain.path, "-outform", "DER"), "private key. `openssl pkey"),
        (Path("id").read_bytes(), "private key. `ssh-keygen -y`"),
        (openssl(*export), "PKCS#12"),
    ]:
        refused(regkey.load_public_key, content, cause)
