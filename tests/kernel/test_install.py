"""What `regkey kmod install` refuses. What it does is tested in a guest, in tests/deployment."""

import os
from pathlib import Path

import pytest

import regkey
from regkey.cli import _dkms, _install, _weaknesses
from regkey.cli._app import run
from tests.deployment import page


@pytest.mark.parametrize("command", ["install", "remove"])
def test_it_is_for_root(monkeypatch, command):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(_install, "run", pytest.fail)
    with pytest.raises(regkey.Error, match="only root"):
        run(["kmod", command])


def test_a_program_that_others_can_change_is_not_run_at_boot(tmp_path):
    _install.check_only_root_writes(Path("/usr/bin/env"))
    (tmp_path / "env").symlink_to("/usr/bin/env")
    tmp_path.chmod(0o770)
    with pytest.raises(regkey.Error, match=f"others than root can change {tmp_path},"):
        _install.check_only_root_writes(tmp_path / "env")


@pytest.mark.parametrize(
    ("serial", "step"),
    [
        ("AA:01\n", "mokutil --import debian`"),
        ("AA:02\n", "mokutil --import ubuntu`"),
        ("AA:03\n", "mokutil --import own`"),
        ("AA:04\n", "serial number aa04"),
        ("", "DKMS did not sign it"),
    ],
)
def test_secure_boots_refusal_names_the_key_that_signed(monkeypatch, serial, step):
    def program(name, *_):
        if name == "modprobe":
            raise regkey.Error("Key was rejected by service.")
        return serial

    for number, name in enumerate(["debian", "ubuntu", "own"], 1):
        Path(name).write_bytes(b"\2\2\xaa%c" % number)
    Path("framework.conf").write_text('# mok_certificate=x\nmok_certificate="own"\n')
    monkeypatch.setattr(_dkms, "SETTINGS", Path())
    monkeypatch.setattr(_dkms, "CERTIFICATES", (Path("ubuntu"), Path("debian")))
    for module in _dkms, _install:
        monkeypatch.setattr(module, "run", program)
    with pytest.raises(regkey.Error, match=step):
        _install.load()


@pytest.mark.parametrize("tries", ["0", "-1", "many"])
def test_unlock_tries_at_least_once(tries):
    with pytest.raises(regkey.Error, match="not a valid value for --tries"):
        run(["unlock", "--tries", tries])


@pytest.mark.parametrize(("prefix", "warns"), [("", True), ("# ", False)])
def test_status_warns_of_unattended_unlocking(monkeypatch, prefix, warns):
    files = {_weaknesses.UNATTENDED: f"{prefix}REGKEY_PASSPHRASE_FILE=/etc/regkey/passphrase"}
    monkeypatch.setattr(_weaknesses, "setting", files.get)
    assert any("unattended" in warning for warning in _weaknesses.weaknesses([])) == warns


def test_the_page_has_the_commands_that_the_deployment_test_takes_and_no_others():
    taken = {"Install": 1, "Make a vault": 1, "Give a user a key": 4, "Give a service a key": 1}
    taken |= {"Unattended unlocking": 1, "Upgrade": 1, "Remove": 1}
    assert {heading: len(page.blocks(heading)) for heading in taken} == taken
    assert (page.ROOT / page.PATH).read_text().count("```") == 2 * sum(taken.values())
