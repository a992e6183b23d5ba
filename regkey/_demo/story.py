"""One key, two signers, two dumps."""

from pathlib import Path

from rich.console import Console

from .._native import checked, lib
from .._public_key import PublicKey
from .._vault import Vault
from ..bench._loops import MESSAGE, openssl_loop, regkey_loop
from ..bench._measure import BATCH, Comparison, Contender, Plan, measure
from ..bench._test_key import write_test_key
from ..forensics._findings import Findings
from ..forensics._process import MASTER_PAGE_REASON
from ..forensics._ranges import write_lime
from ..forensics._search import Search
from .exhibits import is_clean, side_by_side, verdicts, workspace
from .secrets import key_and_nonces
from .target import Snapshot, running_in, signing_child

INTRODUCTION = """\
[bold]One throw-away P-256 key, in two child processes that sign without pause.[/]
Each is stopped in the middle of a signature and dumped. Both dumps get the same search: any 8 \
bytes of the key or of any nonce used, in either byte order, as hex, or in Montgomery form.
"""
LIMITS = """\
This is the [bold]simulated backend[/], which resists neither root nor a cold boot. A dump here is \
the process's own memory. It leaves out the page that holds the master key in place of the debug \
registers, and the registers that the kernel saves when it stops a process."""


def examine(
    kind: str, library: str, path: Path, d: int, public: PublicKey
) -> tuple[Snapshot, Findings]:
    with signing_child(kind, path) as target:
        snapshot = target.snapshot(running_in(library))
    public.verify(snapshot.signatures[-1], MESSAGE)
    return snapshot, Search(key_and_nonces(d, public, snapshot.signatures)).run(snapshot.dump)


def column(snapshot: Snapshot, findings: Findings, microseconds: float) -> dict[str, str]:
    unread = sum(gap.size for gap in findings.gaps if gap.reason != MASTER_PAGE_REASON)
    return {
        "stopped in": snapshot.stopped_in,
        "during signature": f"{len(snapshot.signatures):,} (it verifies)",
        "memory searched": f"{findings.searched / 2**20:.0f} MiB"
        + (f"; {unread // 1024} KiB unreadable" if unread else ""),
        **verdicts(findings),
        "signatures a second": f"{1e6 / microseconds:,.0f}",
    }


def tell(keep: Path | None) -> bool:
    """Run the demo. Returns whether RegKey's dump was clean."""
    checked(lib.rk_check_cpu())
    console = Console(highlight=False)
    with workspace(keep) as directory, Vault.ephemeral() as vault:
        console.print(INTRODUCTION)
        path = directory / "key.pem"
        d = write_test_key(path)
        key = vault.import_key(path)
        with console.status("Dumping and searching"):
            theirs = examine("openssl", "libcrypto", path, d, key.public_key())
            ours = examine("sealed", "libregkey", path, d, key.public_key())
        if keep:
            (directory / "pub.pem").write_bytes(key.public_key().to_pem())
            write_lime(theirs[0].dump, directory / "openssl.lime")
            write_lime(ours[0].dump, directory / "regkey.lime")
        ours_timed, theirs_timed = (
            Contender(name, loop, lambda signature: key.public_key().verify(signature, MESSAGE))
            for name, loop in (("RegKey", regkey_loop(key)), ("OpenSSL", openssl_loop(path)))
        )
        [speed] = measure([Comparison(ours_timed, theirs_timed)], Plan(rounds=15, batch=BATCH))

    left = column(*theirs, speed.baseline_microseconds.median)
    right = column(*ours, speed.subject_microseconds.median)
    console.print(side_by_side(left, right))
    console.print(f"RegKey signed [bold]{speed.speedup.median:.1f}×[/] as fast as OpenSSL.\n")
    console.print(LIMITS)
    return is_clean(ours[1], control=theirs[1])
