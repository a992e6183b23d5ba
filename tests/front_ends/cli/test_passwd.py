"""`passwd` replaces only the vault that it read, and keeps its master key."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import regkey

PASSWD = [sys.executable, "-m", "regkey", "passwd", "--new-passphrase-file"]


def opens_with(passphrase):
    regkey.Vault.open("vault.json", passphrase=passphrase, backend="simulated").close()


def another_vault_arrives():
    regkey.Vault.create("other.json", passphrase="other", kdf_cost=8).close()
    Path("other.json").replace("vault.json")


@contextmanager
def passwd_at_its_prompt():
    os.mkfifo("prompt")
    with (
        subprocess.Popen([*PASSWD, "prompt"], stderr=subprocess.PIPE) as child,
        Path("prompt").open("w") as prompt,
    ):
        yield child
        prompt.write("slow")
        prompt.close()
        child.cause = child.stderr.read().decode()


@contextmanager
def passwd_at_its_rename(inject):
    Path("slow").write_text("slow")
    inject("stops-before-rename")
    with subprocess.Popen([*PASSWD, "slow"], stderr=subprocess.PIPE) as child:
        inject()
        event = os.waitid(os.P_PID, child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert event.si_code == os.CLD_STOPPED
        try:
            yield child
        finally:
            child.send_signal(signal.SIGCONT)
        child.cause = child.stderr.read().decode()


@pytest.fixture(params=["prompt", "rename"])
def slow_passwd(request, cli, inject):
    return passwd_at_its_prompt() if request.param == "prompt" else passwd_at_its_rename(inject)


def test_a_vault_made_meanwhile_stays(slow_passwd):
    with slow_passwd as slow:
        another_vault_arrives()
    assert (slow.returncode, "meanwhile" in slow.cause) == (2, True)
    opens_with("other")
    assert not list(Path().glob(".regkey-*"))


def test_a_vault_removed_meanwhile_does_not_return(slow_passwd):
    with slow_passwd as slow:
        Path("vault.json").unlink()
    assert (slow.returncode, "meanwhile" in slow.cause) == (2, True)
    assert not Path("vault.json").exists()


def test_of_two_at_once_one_succeeds(cli, slow_passwd):
    Path("fast").write_text("fast")
    with slow_passwd as slow:
        fast = cli.run("passwd", "--new-passphrase-file", "fast")
    assert {slow.returncode, fast.returncode} == {0, 2}
    opens_with("fast" if fast.returncode == 0 else "slow")
    assert not list(Path().glob(".regkey-*"))


def test_a_file_system_that_cannot_exchange_files(cli, inject):
    inject("plain-renames-only")
    with passwd_at_its_prompt() as slow:
        another_vault_arrives()
    assert slow.returncode == 2
    cli("passwd", "--passphrase-file", "-", "--new-passphrase-file", "message", input=b"other")
    opens_with("a message")


def test_the_cost_changes_only_when_asked(cli, vault_files):
    master, same = vault_files.master, ("--new-passphrase-file", vault_files.passphrase_file)
    for cost in 0, 23, 2**64:
        assert "from 8 to 22" in cli.fails("passwd", *same, "--kdf-cost", cost)
    for flags in ("--kdf-cost", 10), ():
        cli("passwd", *same, *flags)
        assert json.loads(vault_files.path.read_text())["log2_n"] == 10
        assert vault_files.master == master
