"""The demo's story on the kernel backend, with LiME and volatility3."""

import secrets
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from .. import Error
from ..experiment import GuestProcess, KnownKey
from ..forensics import Findings, owners, volatility
from ..lab import Guest
from . import program
from .exhibits import best, is_clean, key_in, side_by_side, verdicts, workspace

INTRODUCTION = """\
[bold]One throw-away P-256 key, in two QEMU guests that sign without pause.[/]
LiME dumps all the RAM of each while it signs. Both dumps get the same search, for the key and for \
each signature's nonce: the one-time secret from which the key can be computed. volatility3 then \
says what was running, and whose memory the key was in.
"""
LIMITS = """\
This is the [bold]kernel backend in an emulated guest[/] of Debian's stock Linux 6.1. Emulation \
says nothing about speed; `regkey demo` without --lab measures that."""

SET_UP = """\
export REGKEY_PASSPHRASE_FILE=passphrase
regkey init --kdf-cost 8 && regkey unlock && regkey import key.pem -o sealed.pem &&
chown signer sealed.pem"""
SIGNERS_PID = """ps -o user,pid | awk '$1 == "signer" { print $2 }'"""
WITHOUT_PAUSE = 1_000_000  # signatures


@dataclass(frozen=True)
class Exhibit:
    dump: Path
    pid: int
    during: int  # signatures
    findings: Findings


def dump_a_signer(name: str, key: KnownKey, directory: Path) -> Exhibit:
    passphrase = secrets.token_hex(16).encode()
    with Guest(files={"key.pem": directory / "key.pem", "passphrase": passphrase}) as guest:
        guest.symbols(directory / "symbols.json.xz")
        if name == "regkey":
            guest.load_module()
            guest.run(SET_UP)
        arguments = ("kernel", "sealed.pem") if name == "regkey" else ("openssl", "key.pem")
        argv = "python3", "-P", "-m", program.__name__, *arguments
        with GuestProcess(argv, ready=program.READY, guest=guest, user="signer") as signer:
            pid = int(guest.run(SIGNERS_PID).stdout)
            signer.send(str(WITHOUT_PAUSE))
            signer.wait_for(lambda: program.signatures_in(signer.output))
            before, capture = len(program.signatures_in(signer.output)), signer.lime()
            after = len(program.signatures_in(signer.output))
            if after == before:
                raise Error("the guest's signer stood still during the dump.")
            signer.wait_for(lambda: len(program.signatures_in(signer.output)) > after + 1)
            published = program.signatures_in(signer.output)
    dump = capture.save(directory / f"{name}.lime")
    return Exhibit(dump, pid, after - before, capture.find(key, signatures=published))


def column(exhibit: Exhibit, symbols: Path) -> dict[str, str]:
    processes = volatility(exhibit.dump, symbols, "linux.pslist", "--pid", str(exhibit.pid))
    modules = {row["Module Name"] for row in volatility(exhibit.dump, symbols, "linux.lsmod")}
    keys = key_in(exhibit.findings)
    owner = owners(exhibit.dump, symbols, [best(keys).address] if keys else [])
    return {
        "signer": ", ".join(f"{row['COMM']} (pid {row['PID']})" for row in processes),
        "regkey.ko": "loaded" if "regkey" in modules else "not loaded",
        "signed during the dump": f"{exhibit.during:,} times",
        "memory searched": f"{exhibit.findings.searched / 2**20:.0f} MiB",
        **verdicts(exhibit.findings),
        "the key was in": escape("".join(owner.values())),
    }


def tell(keep: Path | None) -> bool:
    """Run the demo. Returns whether RegKey's dump was clean."""
    if not find_spec("volatility3"):  # before minutes of booting
        raise Error("this needs volatility3. Install it with `pip install regkey[volatility]`.")
    console = Console(highlight=False)
    with workspace(keep) as (directory, key):
        console.print(INTRODUCTION)
        exhibits = []
        for name, title in ("openssl", "OpenSSL"), ("regkey", "RegKey"):
            console.print(f"Booting, dumping and searching {title}'s guest")
            exhibits.append(dump_a_signer(name, key, directory))
        with console.status("Running volatility3"):
            columns = [column(exhibit, directory / "symbols.json.xz") for exhibit in exhibits]
    console.print(side_by_side(*columns))
    console.print(LIMITS)
    return is_clean(exhibits[1].findings, control=exhibits[0].findings)
