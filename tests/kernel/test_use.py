"""The kernel backend, as its users meet it."""

import json
from pathlib import Path

import pytest

from attacks.harness.in_guest.signer import MESSAGE
from attacks.harness.keys import Keys
from tests.support import openssl

UNLOCK = "regkey unlock --vault vault.json --passphrase-file passphrase"
SIGN = "regkey sign -k sealed.pem unlock.py -o /tmp/signature"


def fails(rig, command, user="root"):
    result = rig.run(command, user=user, check=False)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    return line


def test_from_unlock_to_lock(shared_rig):
    rig = shared_rig
    rig.guest.load_module()
    assert "Run `regkey unlock`" in fails(rig, SIGN, "signer")
    assert "CAP_SYS_ADMIN" in fails(rig, UNLOCK, "signer")

    assert "on 2 of 2 CPUs" in rig.run(UNLOCK).stderr
    assert rig.debug_registers() == [rig.keys.master.key] * 2
    assert "group regkey" in fails(rig, SIGN, "outsider")
    status = rig.run("regkey status", user="signer").stdout
    assert f"unlocked (vault {rig.keys.master.check[:4].hex()})" in status
    assert "breakpoints, hotplug, suspend, log, nmi, kdump, idle, reboot, panic\n" in status
    assert "virtual machine" in status

    # With no vault file and no passphrase. Keys move freely between the backends.
    assert rig.run(f"regkey keygen -o new.pem && {SIGN}", user="signer").stderr == ""
    rig.keys.public.verify(rig.guest.read("/tmp/signature"), rig.guest.read("unlock.py"))
    Path("new.pem").write_bytes(rig.guest.read("new.pem"))
    with rig.keys.open_vault() as vault:
        key = vault.load("new.pem")
        key.public_key().verify(key.sign(b"m"), b"m")

    rig.run("regkey lock")
    assert rig.debug_registers() == [bytes(32)] * 2


@pytest.mark.exhaustive
def test_a_machine_has_one_vault(rig, tmp_path):
    other = Keys(tmp_path / "other")
    rig.put("other.json", other.vault.read_bytes())
    rig.put("other.pem", (other.directory / "sealed.pem").read_bytes())
    for command in "unlock --vault other.json", "keygen --vault other.json -o new.pem":
        assert "the kernel holds vault" in fails(rig, f"regkey {command}")
    assert "`regkey lock`" in fails(rig, "regkey sign -k other.pem unlock.py -o -")
    assert rig.debug_registers() == [rig.keys.master.key] * 2


def test_both_modes_sign_on_both_cpus_at_once(rig):
    Path("pub.pem").write_bytes(rig.keys.public.to_pem())
    Path("message").write_bytes(MESSAGE)
    for modes in ("sealed", "split"), ("split", "sealed"):
        signers = [rig.signer(mode, cpu) for cpu, mode in enumerate(modes)]
        with rig.paused_when(lambda cpus: all(c["rip"] in rig.core for c in cpus)) as cpus:
            assert not any(cpu["rfl"] & 0x200 for cpu in cpus)  # interrupts are off
        for signer in signers:
            signer.stop()
            rig.keys.verify(signatures := signer.signatures())
            Path("signature").write_bytes(signatures[-1])
            options = "-verify", "pub.pem", "-signature", "signature"
            assert openssl("dgst", "-sha256", *options, "message") == b"Verified OK\n"


@pytest.mark.parametrize("count", [10_000, pytest.param(100_000, marks=pytest.mark.exhaustive)])
def test_bad_requests_get_an_errno(rig, count):
    before = rig.run("dmesg").stdout
    answers = json.loads(rig.run(f"python3 bad_requests.py random {count}").stdout)
    assert sum(answers.values()) == count
    # Each of the checks was reached, and so was the core behind them.
    refusals = (
        "ENOTTY",
        "EFAULT",
        "EINVAL",
        "EKEYREJECTED",
        "EMEDIUMTYPE",
        "EBADMSG",
        "EDOM",
        "ERANGE",
    )
    assert set(answers) == {"OK", *refusals}

    for user, denied in ("signer", "EPERM"), ("root", None):
        answers = json.loads(rig.run("python3 bad_requests.py named", user=user).stdout)
        assert answers == {
            "good": "OK",
            **dict.fromkeys(["unknown ioctl", "too small", "too large"], "ENOTTY"),
            "unknown operation": "EINVAL",
            "other vault": "EKEYREJECTED",
            "sealed key as split": "EMEDIUMTYPE",
            "unlock with a wrong key": denied or "EKEYREJECTED",
            **{
                f"{name}, {pointer}": (name == "unlock" and denied) or "EFAULT"
                for name in ("request", "payload", "message", "status", "unlock")
                for pointer in ("null", "kernel", "wild", "cut short")
            },
            "message, too long": "EINVAL",
            **{f"payload, {why}": "EINVAL" for why in ("empty", "too short", "too long")},
            "lock": denied or "OK",
            "good, after lock": "OK" if denied else "ENOKEY",
        }
    assert rig.run("dmesg").stdout.removeprefix(before).count("regkey") == 0
