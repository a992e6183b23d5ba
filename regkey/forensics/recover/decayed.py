"""The private key of a public key, from decayed memory: in a dump, or at a place that is given."""

from collections.abc import Iterable
from dataclasses import replace

from ..._errors import Error
from ..._public_key import PublicKey
from ..._values import Bytes, FilePath, as_bytes
from ..dumps.chunks import Dump
from ..dumps.decay import checked_rate
from ..dumps.reading import Watched
from ..dumps.regions import IN_MEMORY
from ..keys.targets import Factor, Scalar, Target, target_of
from ..search.findings import Findings, Hit
from .repair.budget import Budget, Progress
from .repair.copies import Copy, RepairedHit, octets_of
from .repair.ec import EcRepair
from .repair.rsa import RsaRepair

MISSED = (
    "a decayed key in any other form or place, such as PEM",
    "one that is too damaged for the budget",
)


def repairer(target: Target, rate: float) -> EcRepair | RsaRepair:
    if isinstance(target, Factor):
        return RsaRepair(target.n, target.e, checked_rate(rate, RsaRepair.most_decay, "an RSA key"))
    if type(target) is not Scalar:
        raise Error("only an EC or RSA key can be repaired. Search with the private key instead.")
    return EcRepair(
        target.curve, target.point, checked_rate(rate, EcRepair.most_decay, "an EC key")
    )


class Repair:
    """It watches a dump go by, and then works on what it has kept."""

    def __init__(self, target: Target, rate: float, effort: float, progress: Progress | None):
        self._target, self._repairer = target, repairer(target, rate)
        self._budget = Budget(self._repairer.allowances, effort, progress)
        self._leads = self._repairer.leads()
        self.is_mild = (1 - rate / 2) ** self._repairer.bits > 0.001  # a copy may be unharmed

    def watching(self, dump: Dump) -> Dump:
        return Watched(dump, self._leads.reach, self._leads.note)

    def finish(self, findings: Findings) -> Findings:
        key = octets_of(self._target.key)
        hits: list[Hit] = [RepairedHit.extending(hit, distance=0, key=key) for hit in findings.hits]
        if not hits:
            hits += self._repairer.search(self._leads, self._budget)
        gaps = findings.gaps + ([] if hits else [self._budget.gave_up(self._repairer.places)])
        hits.sort(key=lambda hit: (hit.region, hit.address))
        forms, missed = (self._repairer.form, *findings.forms), (*MISSED, *findings.missed)
        return replace(findings, hits=hits, gaps=gaps, forms=forms, missed=missed)


def repair_ec_key(
    public_key: PublicKey | FilePath,
    copies: Iterable[Bytes],
    decay: float,
    *,
    effort: float = 1,
    progress: Progress | None = None,
) -> int | None:
    """d, from one or more decayed copies of its big-endian bytes; or None if the budget ends."""
    if not isinstance(repair := repairer(target_of(public_key).for_repair(), decay), EcRepair):
        raise Error("the public key is not an EC key.")
    if not (given := copies_of(copies, "a copy")):
        raise Error("there is no copy to repair.")
    return repair.repair([given], Budget(repair.allowances, effort, progress))


def repair_rsa_key(
    public_key: PublicKey | FilePath,
    decay: float,
    *,
    p: Bytes,
    q: Bytes,
    d: Bytes | None = None,
    dp: Bytes | None = None,
    dq: Bytes | None = None,
    effort: float = 1,
    progress: Progress | None = None,
) -> int | None:
    """The larger prime, from decayed big-endian numbers; or None if the budget ends."""
    if not isinstance(repair := repairer(target_of(public_key).for_repair(), decay), RsaRepair):
        raise Error("the public key is not an RSA key.")
    parts = {"p": p, "q": q, "d": d, "dp": dp, "dq": dq}
    copies = {name: copies_of([] if x is None else [x], name) for name, x in parts.items()}
    return repair.repair(copies, Budget(repair.allowances, effort, progress))


def copies_of(values: Iterable[Bytes], name: str) -> list[Copy]:
    copies = [Copy(IN_MEMORY, 0, as_bytes(value, name), is_big_endian=True) for value in values]
    if any(not 16 <= len(copy.data) <= 2048 for copy in copies):
        raise Error(f"{name} must have 16 to 2,048 bytes.")
    return copies
