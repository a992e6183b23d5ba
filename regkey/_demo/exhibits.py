"""The files that a demo makes, and how it shows what it found in them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.table import Table

from .._errors import Error
from ..bench._loops import openssl_version
from ..forensics._findings import Findings, Hit

KEPT = ("openssl.lime", "regkey.lime", "key.pem", "pub.pem", "symbols.json.xz")


@contextmanager
def workspace(keep: Path | None) -> Iterator[Path]:
    """A temporary directory. If all goes well, its files that are worth keeping move to `keep`."""
    if keep:
        if taken := [name for name in KEPT if os.path.lexists(keep / name)]:
            raise Error(f"{keep / taken[0]} exists, and would be lost. Choose another directory.")
        keep.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".regkey-demo-", dir=keep) as scratch:
        yield Path(scratch).absolute()
        for path in (Path(scratch, name) for name in KEPT):
            if keep and path.exists():
                path.chmod(0o644 if path.name == "pub.pem" else 0o600)
                shutil.move(path, keep)


def best(hits: list[Hit]) -> Hit:
    return max(hits, key=lambda hit: (hit.whole, hit.form == "little-endian", hit.size))


def verdict(hits: list[Hit]) -> str:
    if not hits:
        return "[bold green]not found[/]"
    hit = best(hits)
    extent = "whole" if hit.whole else f"{hit.size} bytes"
    return f"[bold red]FOUND[/], {extent}\n{hit.form}\nat {hit.address:#x}"


def verdicts(findings: Findings) -> dict[str, str]:
    return {
        "private key": verdict([hit for hit in findings.hits if hit.secret == "d"]),
        "nonces": verdict([hit for hit in findings.hits if hit.secret != "d"]),
    }


def side_by_side(openssl: dict[str, str], regkey: dict[str, str]) -> Table:
    table = Table("", f"OpenSSL {openssl_version()}", "RegKey, sealed")
    for row in openssl:
        table.add_row(row, openssl[row], regkey[row])
    return table


def is_clean(ours: Findings, control: Findings) -> bool:
    if not any(hit.secret == "d" for hit in control.hits):
        raise Error("the search missed OpenSSL's key too, so it shows nothing about RegKey.")
    return not ours.hits
