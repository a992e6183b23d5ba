"""What on this machine could give away the debug registers, or the core's own."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

WITHOUT_GUARD = {
    "breakpoints": "any user's watchpoint can overwrite the master key",
    "hotplug": "a CPU that goes offline keeps the master key, even after `regkey lock`",
    "suspend": "the master key is in the registers when firmware puts the machine to sleep",
    "log": "a WARN or an oops prints the master key into the kernel's log",
    "nmi": "an NMI leaves the core's registers in RAM",
    "kdump": "kdump copies the core's registers into the crash dump",
    "idle": "a core in a deep idle state may save the master key to RAM",
    "reboot": "the master key stays in the registers after a shutdown or a kexec",
    "panic": "the master key stays in the registers after a panic or an emergency restart",
}
SAVES_TO_RAM = ("sev_snp", "debug_swap")  # kvm_amd turns off those that the machine lacks
UNATTENDED = "/etc/regkey/unattended"  # the units' EnvironmentFile, which only root can read


def setting(path: str) -> str | None:
    """A file's text, or None if this machine lacks it or this user may not read it."""
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return None


def weaknesses(missing_guards: Iterable[str]) -> Iterator[str]:
    for guard in missing_guards:
        armed = guard == "kdump" and setting("/sys/kernel/kexec_crash_loaded") == "1"
        yield f"no {guard} guard: {WITHOUT_GUARD[guard]}{', and it is armed' if armed else ''}"
    if re.search(r"(?m)^\s*REGKEY_PASSPHRASE_FILE\s*=", setting(UNATTENDED) or ""):
        yield "unlocking is unattended: the passphrase file and the vault give away every key"
    if "hypervisor" in (setting("/proc/cpuinfo") or "").split():
        yield "this is a virtual machine: its hypervisor keeps these registers in the host's RAM"
    if Path("/sys/module/kvm").exists():
        yield "KVM is loaded: a guest that uses debug registers overwrites the master key"
    if any(setting(f"/sys/module/kvm_amd/parameters/{name}") == "Y" for name in SAVES_TO_RAM):
        yield "KVM has SEV-SNP or DebugSwap on: running such a guest can copy the master key to RAM"
    if int(setting("/proc/sys/kernel/perf_event_paranoid") or 2) < 2:
        yield "kernel.perf_event_paranoid is below 2: any user can sample the kernel's registers"
    if "[none]" in (setting("/sys/kernel/security/lockdown") or "[none]"):
        yield "the kernel is not locked down: root can load code that reads the debug registers"
    if len((setting("/proc/swaps") or "").splitlines()) > 1:
        yield "swap is on: unless it is encrypted, split mode's k2 can reach the disk"
