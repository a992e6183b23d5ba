"""The demo's story on the kernel backend, with LiME and volatility3."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from .._vault import Vault
from ..bench._loops import MESSAGE
from ..bench._test_key import write_test_key
from ..forensics._files import read_dump
from ..forensics._findings import Findings
from ..forensics._search import search_in_passes
from ..forensics._volatility import owners, require_volatility, volatility
from ..lab import Guest
from .exhibits import best, is_clean, side_by_side, verdicts, workspace
from .guest_target import GuestTarget
from .secrets import key_and_nonces

INTRODUCTION = """\
[bold]One throw-away P-256 key, in two QEMU guests that sign without pause.[/]
LiME dumps all the RAM of each while it signs. Both dumps get the same search: any 8 bytes of the \
key or of any nonce used, in either byte order, as hex, or in Montgomery form. volatility3 then \
says what was running, and whose memory the key was in.
"""
LIMITS = """\
This is the [bold]kernel backend in an emulated guest[/] of Debian's stock Linux 6.1. Emulation \
says nothing about speed; `regkey demo` without --lab measures that."""

SET_UP = """\
export REGKEY_PASSPHRASE_FILE=passphrase
regkey init --kdf-cost 8 && regkey unlock && regkey import key.pem -o sealed.pem &&
chown signer sealed.pem"""


@dataclass(frozen=True)
class Exhibit:
    dump: Path
    pid: int
    during: int  # signatures
    signatures: list[bytes]


def dump_a_signer(name: str, directory: Path) -> Exhibit:
    passphrase = secrets.token_hex(16).encode()
    with Guest(files={"key.pem": directory / "key.pem", "passphrase": passphrase}) as guest:
        guest.symbols(directory / "symbols.json.xz")
        if name == "regkey":
            guest.load_module()
            guest.run(SET_UP)
        signer = GuestTarget(guest, "kernel sealed.pem" if name == "regkey" else "openssl key.pem")
        signer.sign_on()
        during = signer.lime(dump := directory / f"{name}.lime")
        signer.sign_on()
        return Exhibit(dump, signer.pid, during, signer.signatures())


def column(exhibit: Exhibit, findings: Findings, symbols: Path) -> dict[str, str]:
    processes = volatility(exhibit.dump, symbols, "linux.pslist", "--pid", str(exhibit.pid))
    modules = {row["Module Name"] for row in volatility(exhibit.dump, symbols, "linux.lsmod")}
    keys = [hit for hit in findings.hits if hit.secret == "d"]
    owner = owners(exhibit.dump, symbols, [best(keys).address] if keys else [])
    return {
        "signer": ", ".join(f"{row['COMM']} (pid {row['PID']})" for row in processes),
        "regkey.ko": "loaded" if "regkey" in modules else "not loaded",
        "signed during the dump": f"{exhibit.during:,} times",
        "memory searched": f"{findings.searched / 2**20:.0f} MiB",
        **verdicts(findings),
        "the key was in": escape("".join(owner.values())),
    }


def tell(keep: Path | None) -> bool:
    """Run the demo. Returns whether RegKey's dump was clean."""
    require_volatility()
    console = Console(highlight=False)
    with workspace(keep) as directory:
        console.print(INTRODUCTION)
        d = write_test_key(directory / "key.pem")
        with Vault.ephemeral() as vault:
            public = vault.import_key(directory / "key.pem").public_key()
        (directory / "pub.pem").write_bytes(public.to_pem())

        results, columns = [], []
        for name, title in ("openssl", "OpenSSL"), ("regkey", "RegKey"):
            console.print(f"Booting and dumping {title}'s guest")
            exhibit = dump_a_signer(name, directory)
            public.verify(exhibit.signatures[-1], MESSAGE)
            with console.status("Searching, and running volatility3"):
                patterns = key_and_nonces(d, public, exhibit.signatures)
                results.append(findings := search_in_passes(patterns, read_dump(exhibit.dump)))
                columns.append(column(exhibit, findings, directory / "symbols.json.xz"))
    console.print(side_by_side(*columns))
    console.print(LIMITS)
    return is_clean(results[1], control=results[0])
