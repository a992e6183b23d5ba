"""The files that a demo makes, and how it shows what it found in them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.table import Table

from .. import Error
from ..experiment import KnownKey
from ..forensics import Findings, Hit, Role
from ..forensics.search.forms import LITTLE_ENDIAN
from .program import openssl_version

KEPT = ("openssl.lime", "regkey.lime", "key.pem", "pub.pem", "symbols.json.xz")


@contextmanager
def workspace(keep: Path | None) -> Iterator[tuple[Path, KnownKey]]:
    """A temporary directory, and the test key in it. If all goes well, `KEPT` move to `keep`."""
    if keep:
        if taken := [name for name in KEPT if os.path.lexists(keep / name)]:
            raise Error(f"{keep / taken[0]} exists, and would be lost. Choose another directory.")
        keep.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".regkey-demo-", dir=keep) as scratch:
        key = KnownKey.generate("ecdsa-p256")
        key.save(Path(scratch, "key.pem"))
        Path(scratch, "pub.pem").write_bytes(key.public_pem())
        yield Path(scratch).absolute(), key
        for path in (Path(scratch, name) for name in KEPT):
            if keep and path.exists():
                path.chmod(0o644 if path.name == "pub.pem" else 0o600)
                shutil.move(path, keep)


def best(hits: list[Hit]) -> Hit:
    return max(hits, key=lambda hit: (hit.whole, hit.shape == LITTLE_ENDIAN, hit.size))


def key_in(findings: Findings) -> list[Hit]:
    return [hit for hit in findings.hits if not is_nonce(hit)]


def is_nonce(hit: Hit) -> bool:
    return hit.role is Role.NONCE


def verdict(hits: list[Hit], *, registers: bool = False) -> str:
    if not hits:
        return "[bold green]not found[/]"
    hit = best(hits)
    extent = "whole" if hit.whole else f"{hit.size} bytes"
    if registers:
        secret = "a nonce" if is_nonce(hit) else "the key"
        return f"[bold red]FOUND[/], {extent}\n{secret}, in {hit.place.name}"
    return f"[bold red]FOUND[/], {extent}\n{hit.form}\nat {hit.address:#x}"


def verdicts(findings: Findings) -> dict[str, str]:
    return {
        "private key": verdict(key_in(findings)),
        "nonces": verdict(list(filter(is_nonce, findings.hits))),
    }


def side_by_side(openssl: dict[str, str], regkey: dict[str, str]) -> Table:
    table = Table("", f"OpenSSL {openssl_version()}", "RegKey, sealed")
    for row in openssl:
        table.add_row(row, openssl[row], regkey[row])
    return table


def is_clean(ours: Findings, control: Findings) -> bool:
    if not key_in(control):
        raise Error("the search missed OpenSSL's key too, so it shows nothing about RegKey.")
    if not ours.hits and not ours.complete:
        raise Error("some of RegKey's memory was lost from the dump, so it cannot be called clean.")
    return not ours.hits
