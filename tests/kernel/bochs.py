"""A guest with AVX-512, which QEMU cannot emulate. It is worked through Bochs's debugger."""

import os
import re
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import pexpect

from regkey._kmod import SOURCES
from regkey.lab import _kernel
from regkey.lab._disks import cpio_entry
from regkey.lab._host import call, program
from verification.audit.driver import HEAD, RSA_OPERANDS, Operation, pack_batch
from verification.model.model import Blob, Master

INIT = Path(__file__).with_name("in_guest") / "bochs_init.c"
MEMORY = 128  # MiB
DIRECT_MAP = 0xFFFF888000000000  # of all RAM, with nokaslr
PROMPT = r"<bochs:\d+> $"
PATIENCE = 600  # seconds

# With those four features, Linux does not boot in Bochs 2.7.
ISOLINUX = """\
default linux
label linux
kernel /vmlinuz
append initrd=/initrd console=ttyS0,115200 loglevel=0 nokaslr mitigations=off \
cryptomgr.notests clearcpuid=xsaves,xsavec,pku,fsrm
"""
# It has no network card, and its screen is a terminal that nobody reads.
MACHINE = f"""\
cpu: model=corei7_icelake_u, count=1, ips=100000000, ignore_bad_msrs=1
memory: guest={MEMORY}, host={MEMORY}
clock: sync=none
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
magic_break: enabled=1
log: log
"""


# Its ADOX sets the flag on a signed overflow. This does what a processor does, by way of ADCX.
TRUE_ADOX = r"\tpushfq; btrl $11, (%rsp); adcx \1; jnc 1f; btsl $11, (%rsp); 1: popfq"


def module_for_bochs(directory: Path) -> Path:
    module = Path(shutil.copytree(SOURCES, directory / "module"))
    core = module / "core.S"
    core.write_text(re.sub(r"\tadox ([^/\n]+)", TRUE_ADOX, core.read_text()))
    return module


def request(master: Master, key: Blob, number: int) -> bytes:
    operands = RSA_OPERANDS.pack(key.point, key.wrapped, number.to_bytes(len(key.point) - 16), b"")
    head = Operation.PRIVATE_POWER, master.check, key.header, len(operands), 0, 0, 0
    return HEAD.pack(*head) + operands


def batch_request(master: Master, key: Blob, statements: list[bytes]) -> bytes:
    batch, message = pack_batch(key, [*map(len, statements)]), b"".join(statements)
    head = Operation.SIGN_BATCH, master.check, key.header, len(batch), len(message), 0, 0
    return HEAD.pack(*head) + batch + message


def initramfs(files: dict[str, bytes]) -> bytes:
    folders = (cpio_entry(name, stat.S_IFDIR | 0o755, b"") for name in ("dev", "proc"))
    entries = (cpio_entry(name, stat.S_IFREG | 0o755, data) for name, data in files.items())
    return b"".join([*folders, *entries, cpio_entry("TRAILER!!!", 0, b"")])


def make_disc(directory: Path, series: str, files: dict[str, bytes]) -> None:
    """Bochs cannot load a kernel by itself."""
    kernel, tree = _kernel.kernel(series), directory / "disc"
    tree.mkdir()
    (tree / "initrd").write_bytes(initramfs(files))
    (tree / "isolinux.cfg").write_text(ISOLINUX)
    shutil.copy(kernel.image, tree / "vmlinuz")
    for part in "ISOLINUX/isolinux.bin", "syslinux/modules/bios/ldlinux.c32":
        shutil.copy(Path("/usr/lib", part), tree)
    boot = "-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"
    call("xorriso", "-as", "mkisofs", *boot, "-o", directory / "disc.iso", tree)


class Machine:
    """Boots with those files as its root, and stands still once their `init` has paused."""

    def __init__(self, directory: Path, series: str, files: dict[str, bytes]) -> None:
        self._directory = directory
        make_disc(directory, series, files)
        (directory / "machine").write_text(MACHINE)
        self._process = pexpect.spawn(
            program("setpriv"),
            ["--pdeathsig", "KILL", program("bochs"), "-q", "-f", "machine"],
            cwd=str(directory),
            env=os.environ | {"TERM": "vt100"},
            encoding="latin-1",
            timeout=PATIENCE,
        )
        self._process.expect(PROMPT)
        self.run()

    def printed(self, word: str) -> list[list[str]]:
        """The rest of each line that the guest has begun with it."""
        console = (self._directory / "console").read_text(errors="replace")
        if "failed: " in console:
            raise RuntimeError(console)
        return [line.split()[1:] for line in console.splitlines() if line.startswith(f"{word} ")]

    def run(self, *, to: int | None = None) -> None:
        """To that instruction, or else until the guest pauses."""
        if to is None:
            self._ask("continue")
            return
        self._ask(f"lbreak {to:#x}")
        if not (hit := re.search(r"Breakpoint (\d+),", self._ask("continue"))):
            raise RuntimeError(f"the guest never came to {to:#x}")
        self._ask(f"delete {hit[1]}")

    def step(self, instructions: int) -> None:
        self._ask(f"step {instructions}")

    def raise_nmi(self) -> None:
        self._ask("take nmi")

    def registers(self) -> dict[str, int]:
        """The general ones, zmm0 to zmm31, and k0 to k7."""
        general = re.findall(r"(r\w+) ?: (\w{8}_\w{8})", self._ask("regs"))
        wide = self._ask("zmm")
        vectors = re.findall(r"VMM\[(\d+)\]: (\w+)", wide)
        found = [*general, *((f"zmm{int(n)}", digits) for n, digits in vectors)]
        found += [(f"k{n}", digits) for n, digits in re.findall(r"K(\d): (\w+)", wide)]
        return {name: int(digits, 16) for name, digits in found}

    def dump(self) -> Path:
        """All but the last 64 KiB, which are the firmware's."""
        self._ask(f'writemem "dump" {DIRECT_MAP:#x} {(MEMORY << 20) - 2**16}')
        return self._directory / "dump"

    def _ask(self, command: str) -> str:
        self._process.sendline(command)
        self._process.expect(PROMPT)
        return str(self._process.before)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.close(force=True)


class Bochs(Machine):
    """Stands still with the module unlocked. Once it runs on, it sends `requests`."""

    def __init__(
        self, directory: Path, series: str, module: Path, master: Master, requests: Iterable[bytes]
    ) -> None:
        init, share = directory / "init", os.urandom(32)
        call("cc", "-static", "-O2", "-Wall", "-Werror", f"-I{module}", "-o", init, INIT)
        other = bytes(a ^ b for a, b in zip(share, master.key, strict=True))
        files = {
            "init": init.read_bytes(),
            "regkey.ko": _kernel.kernel(series).build("regkey", module).path.read_bytes(),
            "unlock": share + master.check + other + master.check,
            "requests": b"".join(requests),
        }
        super().__init__(directory, series, files)
        self.symbols = {name: int(at, 16) for at, _, name, *_ in self.printed("symbol")}
