"""No failure and no slip on the command line loses a vault or a key."""

import signal
from pathlib import Path

import pytest

import regkey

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


def test_passwd_follows_a_link_to_the_vault(cli, vault_files):
    Path("link").symlink_to(vault_files.path)
    Path("new").write_text("new")
    cli("passwd", "--vault", "link", "--new-passphrase-file", "new")
    assert Path("link").is_symlink()
    assert "wrong passphrase" in cli.fails("keygen", "-o", "other.pem")
    cli("sign", "-k", "key.pem", "message", "-o", "sig", "--passphrase-file", "new")
