"""No failure and no slip on the command line loses a vault or a key."""

import base64
import signal
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import regkey
from regkey import attest
from regkey._files import write
from regkey._native import lib
from tests.support import PEM_SAVED_AS, openssl

SIGN = "regkey sign -k key.pem"

WRITERS = [
    ("keygen", "-o", "key.pem", "--force"),
    ("passwd", "--new-passphrase-file", "passphrase"),
    ("init", "--vault", "second.json", "--kdf-cost", "8"),
]


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def key_file(vault):
    vault.generate().save("key.pem")


def test_vaults_and_keys_are_private_even_when_replaced(vault):
    Path("key.pem").chmod(0o644)
    with pytest.raises(regkey.Error, match="already exists"):
        vault.generate().save("key.pem")
    vault.generate().save("key.pem", overwrite=True)
    assert {Path(name).stat().st_mode & 0o777 for name in ("key.pem", "vault.json")} == {0o600}


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_a_full_disk_changes_nothing(cli, inject, command):
    before = contents()
    inject("disk-full")
    assert "No space left on device" in cli.fails(*command)
    assert contents() == before


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
def test_a_rename_that_the_disk_does_not_confirm_is_reported(cli, inject, vault_files, command):
    before = contents()
    inject("directory-sync-fails")
    assert "is written, but a crash could undo that: Input/output error" in cli.fails(*command)
    assert contents() != before
    assert vault_files.open().load("key.pem").mode == "sealed"


def test_a_file_system_that_cannot_sync_a_directory_is_no_error(cli, inject, vault):
    inject("no-directory-sync")
    cli("keygen", "-o", "new.pem")
    assert vault.load("new.pem").mode == "sealed"


@pytest.mark.parametrize(
    "moment", ["killed-in-write", "killed-before-rename", "killed-after-rename"]
)
@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command[0])
@pytest.mark.slow
def test_everything_opens_after_being_killed(cli, inject, vault_files, command, moment):
    inject(moment)
    assert cli.run(*command).returncode == -signal.SIGKILL
    assert vault_files.open().load("key.pem").mode == "sealed"
    if Path("second.json").exists():
        regkey.Vault.open("second.json", passphrase_file="passphrase", backend="simulated")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("init", "never replaces a file"),
        ("keygen -o key.pem", "--force"),
        ("keygen -o vault.json --force", "is a vault"),
        ("keygen -o passphrase --force", "also an input"),
        ("keygen -o nowhere/key.pem", "No such file"),
        ("import plain.pem -o plain.pem --force", "also an input"),
        ("pubkey key.pem -o plain.pem", "holds a private key"),
        ("pubkey key.pem -o .", "directory"),
        ("sign -k key.pem message -o key.pem", "also an input"),
        ("sign -k key.pem message -o ./message", "also an input"),
        ("sign -k key.pem message -o vault.json", "vault.json is"),
        ("sign -k key.pem message -o /dev/full", "No space left"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(cli, plain, command, cause):
    before = contents()
    assert cause in cli.fails(*command.split())
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{SIGN} message --passphrase-file - -o passphrase <passphrase", "also an input"),
        (f"{SIGN} - -o message <message", "also an input"),
        (f"{SIGN} /dev/fd/3 -o hard 3<message", "also an input"),
        (f"{SIGN} message -o - 1<>message", "also an input"),
        (f"{SIGN} message -o /dev/fd/3 3>>passphrase", "also an input"),
        (f"{SIGN} message -o /dev/stdin <plain.pem", "only for reading"),
        (f"{SIGN} message -o /dev/stdout 1<>plain.pem", "holds a private key"),
        (f"{SIGN} /dev/fd/0 --passphrase-file - -o sig", "only one file"),
        ("regkey keygen --vault - -o vault.json --force <vault.json", "is a vault"),
        ("regkey pubkey key.pem >>vault.json", "is a vault"),
        ("regkey passwd --new-passphrase-file - <vault.json", "also an input"),
        ("regkey attest quote - --socket none --nonce 00 -o message <message", "also an input"),
    ],
)
def test_no_name_for_a_file_gets_past_the_checks(cli, plain, line, cause):
    Path("hard").hardlink_to("message")
    before = contents()
    result = cli.shell(line)
    assert (result.returncode, cause in result.stderr.decode()) == (2, True), result.stderr
    assert contents() == before


@pytest.mark.parametrize(
    "output",
    ["/dev/fd/1 >>log", "/dev/stderr 2>>log", "/proc/self/fd/5 5>>log", "link 5>>log"],
)
def test_a_descriptor_is_written_through(cli, output):
    Path("link").symlink_to("descriptors/5")
    Path("descriptors").symlink_to("/dev/fd")
    Path("log").write_bytes(before := Path("key.pem").read_bytes())
    assert cli.shell(f"regkey pubkey key.pem -o {output}").returncode == 0
    assert Path("log").read_bytes() == before + regkey.load_public_key("key.pem").to_pem()


def test_a_descriptor_keeps_its_place_and_another_processs_is_appended_to(cli):
    pubkey, pem = "regkey pubkey key.pem -o", regkey.load_public_key("key.pem").to_pem()
    cli.shell(f"exec >log; echo 1; {pubkey} /dev/fd/3 3>&1; echo 2; {pubkey} /proc/$$/fd/1; true")
    assert Path("log").read_bytes() == b"1\n" + pem + b"2\n" + pem


def test_a_new_key_goes_through_a_descriptor_without_force(vault):
    with Path("new.pem").open("wb") as file:
        vault.generate().save(f"/dev/fd/{file.fileno()}")
    assert vault.load("new.pem").mode == "sealed"


def mislabelled(binary):
    return f"-----BEGIN DATA-----\n{base64.encodebytes(binary).decode()}-----END DATA-----\n"


def test_only_force_replaces_a_private_key_in_any_form(vault, plain):
    openssl("genrsa", "-out", "rsa.pem", "1024")
    binaries = [
        openssl(*command.split())
        for command in (
            "ec -in plain.pem -outform der",
            "rsa -in rsa.pem -traditional -outform der",
            "rsa -in rsa.pem -outform pvk -pvk-none",
            "rsa -in rsa.pem -outform msblob",
            "pkcs8 -topk8 -in plain.pem -outform der -nocrypt",
            "pkcs8 -topk8 -in rsa.pem -outform der -passout pass:x",
            "pkcs8 -topk8 -in plain.pem -outform der -passout pass:x -scrypt",
            "pkcs8 -topk8 -in plain.pem -outform der -passout pass:x -v1 PBE-SHA1-3DES",
            "pkcs12 -export -nocerts -inkey plain.pem -passout pass:x",
        )
    ]
    ssh = plain.key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    binaries.append(base64.b64decode(ssh.split(b"-----")[2]))
    texts = [ssh.decode(), *map(mislabelled, binaries)]
    sealed = openssl("ec", "-in", "plain.pem", "-aes128", "-passout", "pass:x").decode()
    texts.append(sealed.replace("EC PRIVATE KEY", "DATA"))
    for content in binaries + [save(text) for text in texts for save in PEM_SAVED_AS.values()]:
        Path("old").write_bytes(content)
        with pytest.raises(regkey.Error, match="holds a private key"):
            write("old", lib.RK_OUTPUT_PUBLIC, b"signature")
        assert Path("old").read_bytes() == content
    for content in binaries:
        Path("old").write_bytes(content)
        vault.generate().save("old", overwrite=True)


def test_what_only_resembles_a_private_key_is_replaced(vault, plain):
    for command in (
        "pkey -in plain.pem -pubout -outform der",
        "ec -in plain.pem -pubout -param_enc explicit -outform der",
        "ecparam -name prime256v1 -param_enc explicit -outform der",
        "req -x509 -key plain.pem -subj /CN=test -outform der",
        "req -new -key plain.pem -subj /CN=test",
        "dgst -sign plain.pem plain.pem",
    ):
        Path("old").write_bytes(openssl(*command.split()))
        write("old", lib.RK_OUTPUT_PUBLIC, b"signature")
        assert Path("old").read_bytes() == b"signature"


def test_not_even_force_replaces_an_attestation_state(cli):
    attest.init("attestation")
    before = Path("attestation/state").read_bytes()
    assert "is an attestation state" in cli.fails("keygen", "-o", "attestation/state", "--force")
    assert Path("attestation/state").read_bytes() == before


def test_passwd_follows_a_link_to_the_vault(cli, vault_files):
    Path("link").symlink_to(vault_files.path)
    Path("new").write_text("new")
    cli("passwd", "--vault", "link", "--new-passphrase-file", "new")
    assert Path("link").is_symlink()
    assert "wrong passphrase" in cli.fails("keygen", "-o", "other.pem")
    cli("sign", "-k", "key.pem", "message", "-o", "sig", "--passphrase-file", "new")
