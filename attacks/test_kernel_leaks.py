"""The ways in which a stock kernel puts registers into RAM, each with its guard on and off."""

import re
import struct
import time

from regkey._demo.guest_target import paused_when
from regkey.forensics._forms import Pattern
from regkey.lab import _kernel

from .harness.rig import IN_GUEST

GENERAL = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", *(f"r{n}" for n in range(8, 16)))


def is_random(word):
    """Unlike a counter, a mask or an address."""
    return len(set(word.to_bytes(8))) >= 7 and word >> 48 not in (0, 0xFFFF)


def test_unlocking_and_importing_leave_nothing(boot):
    rig = boot()
    lines = (rig.keys.directory / "plain.pem").read_bytes().splitlines()
    pem = [Pattern("plain.pem", "text", lines[2][:24])]
    rig.guest.load_module()
    for _ in range(2):  # a reused page would hide a leak
        rig.run("regkey unlock --vault vault.json --passphrase-file passphrase")
        assert rig.debug_registers() == [rig.keys.master.key] * 2
        assert rig.found(more=pem) == set()
        rig.run("regkey import plain.pem -o new.pem --force")
        assert rig.found(more=pem) == set()

    # The control: the same two files, read by the simulated backend and by OpenSSL.
    rig.guest.start(
        "python3 -c 'import regkey, time; from regkey.bench._loops import openssl_loop;"
        'held = openssl_loop("plain.pem"), regkey.Vault.open("vault.json", backend="simulated",'
        'passphrase=open("passphrase").readline().strip()); print("ready"); time.sleep(600)\' -u'.replace(
            "python3 -c", "python3 -uc"
        )
    )
    rig.run("until grep -q ready /tmp/output; do sleep 0.1; done")
    assert rig.found(more=pem) >= {"d", "plain.pem", "passphrase", "master key"}


def test_a_warning(boot, kernel):
    rig = boot(files={"warn.ko": _kernel.kernel(kernel).build("warn", IN_GUEST / "warn").path})

    def found_after_a_warning(parameters):
        rig.load(parameters)
        signer = rig.signer("sealed")
        log = rig.run("dmesg -c >/dev/null; insmod warn.ko; echo l >/proc/sysrq-trigger; dmesg")
        assert "WARNING:" in log.stdout
        assert "NMI backtrace" in log.stdout
        signer.sign_on()
        signer.stop()
        rig.keys.verify(signatures := signer.signatures())
        return rig.found(signatures)

    assert found_after_a_warning("") == set()
    assert found_after_a_warning("without=log") == {"master key"}


def nmi_in_the_core(rig):
    """Raise an NMI at an instant when CPU 0 is in the core. Returns what its registers held."""

    def held(cpus):
        words = (cpus[0][name] for name in GENERAL if cpus[0]["rip"] in rig.core)
        return [word.to_bytes(8, "little") for word in words if is_random(word)]

    with paused_when(rig.guest, lambda cpus: len(held(cpus)) >= 4) as cpus:
        rig.guest.monitor("nmi")
    return [Pattern("a register", "as saved", word) for word in held(cpus)]


def test_a_storm_of_nmis(boot):
    rig = boot(boot_arguments="loglevel=0")

    def found_after_a_storm(parameters, count):
        rig.load(parameters)
        signer = rig.signer("sealed", cpu=0)
        registers = [word for _ in range(count) for word in nmi_in_the_core(rig)]
        signer.sign_on()
        signer.stop()
        rig.keys.verify(signatures := signer.signatures())
        return rig.found(signatures, registers)

    assert found_after_a_storm("", 520) == set()
    assert int(re.search(r"(\d+) runs of the core", rig.run("regkey status").stdout)[1]) >= 500
    assert "a register" in found_after_a_storm("without=nmi", 20)


def saved_registers(rig):
    """How many random words lie in the dump's saved frames of the core: NMI stacks, crash notes."""
    ram = rig.dump_path.read_bytes()
    frames = re.finditer(b"\xff{8}(.{4}\xff{4})\x10\0{7}", ram, re.DOTALL)  # orig_ax, rip, cs
    starts = [m.start() for m in frames if int.from_bytes(m[1], "little") in rig.core]
    return sum(
        map(is_random, (w for at in starts for w in struct.unpack_from("<15Q", ram, at - 120)))
    )


def panic_while_signing(rig, parameters):
    rig.load(parameters)
    signer = rig.signer("sealed", cpu=0)
    signatures = signer.signatures()
    rig.guest.start("sleep 0.2; taskset -c 1 sh -c 'echo c >/proc/sysrq-trigger'")
    deadline = time.monotonic() + 120
    while "end Kernel panic" not in rig.guest.console():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return rig.found(signatures)


def test_a_panic(boot):
    """Without kdump, the other CPUs stop on an interrupt, which waits for the core to finish."""
    rig = boot()
    assert panic_while_signing(rig, "") == set()
    assert saved_registers(rig) == 0
