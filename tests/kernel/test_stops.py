"""What the CPUs still hold once Linux has stopped, with the guard on and off."""

import pytest

from attacks.harness.guests import set_off, wait_until

from .test_leaks import keep_cpu_0_in_the_core, nmi_in_the_core

CLEARED, KEPT = ["zeros", "zeros"], ["the key", "the key"]


def holders(rig):
    names = {rig.keys.master.key: "the key", bytes(32): "zeros"}
    return [names.get(registers) for registers in rig.debug_registers()]


@pytest.mark.sample("reboot")
@pytest.mark.parametrize("way", ["reboot", "poweroff", "halt", "kexec"])
def test_a_shutdown(boot, way):
    def holders_after(parameters):
        with boot(clean_log=False) as rig:
            rig.load(parameters)
            rig.shut_down(way)
            return holders(rig)

    assert holders_after("without=panic") == CLEARED  # that guard would clear the CPUs that stop
    first = "zeros" if way == "kexec" else "the key"  # Linux clears the CPU that makes the jump
    assert holders_after("without=reboot,panic") == [first, "the key"]


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
def test_an_emergency_restart(boot, guarded):
    rig = boot(clean_log=False)
    rig.load("" if guarded else "without=panic")
    rig.shut_down("sysrq-b")
    assert holders(rig) == (CLEARED if guarded else KEPT)


@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
def test_a_panic_inside_the_core(boot, guarded):
    """The core never reaches its own wipe, and its vector registers hold keys too."""
    for _ in range(5):  # the core may end before the NMI arrives
        with boot(clean_log=False, boot_arguments="unknown_nmi_panic") as rig:
            rig.load("" if guarded else "without=panic")
            keep_cpu_0_in_the_core(rig)
            nmi_in_the_core(rig)
            wait_until(lambda: "end Kernel panic" in rig.guest.console(), "panic")
            assert holders(rig) == (CLEARED if guarded else KEPT)
            if "rk_secret_return" in rig.guest.console():  # where the NMI's frame now points
                assert any(rig.vector_registers(0)) != guarded
                return
    pytest.fail("no NMI arrived inside the core")


@pytest.mark.exhaustive
@pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
def test_a_panic_that_starts_kdumps_kernel(boot, guarded):
    rig = boot(clean_log=False, boot_arguments="crashkernel=16M")
    entry = int(rig.run("python3 kexec.py crash").stdout)
    rig.load("" if guarded else "without=panic")
    set_off(rig.guest, "taskset -c 1 sh -c 'echo c >/proc/sysrq-trigger'")
    wait_until(lambda: rig.guest.registers()[1]["rip"] - entry in range(4), "start kdump's kernel")
    assert holders(rig) == (CLEARED if guarded else ["the key", "zeros"])  # CPU 1 made the jump
