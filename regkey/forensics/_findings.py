"""What a search reports: where a secret lies and in what form, never the secret itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ._dump import Chunk, Dump, Gap

MAX_LISTED = 100_000  # hits, and gaps


@dataclass(frozen=True)
class Hit:
    __module__ = "regkey.forensics"

    address: int
    size: int
    secret: str
    form: str
    whole: bool
    region: str


@dataclass
class Findings:
    __module__ = "regkey.forensics"

    hits: list[Hit] = field(default_factory=list)
    searched: int = 0  # bytes
    gaps: list[Gap] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        """Whether the search covered all that the dump should hold, and so could call it clean."""
        return self.searched > 0 and not self.gaps


def overlapping(dump: Dump, overlap: int, findings: Findings) -> Iterator[Chunk]:
    """Each chunk, behind the end of the one before if they adjoin: a secret may straddle the two.

    It records the coverage in `findings`.
    """
    tail = Chunk(0, b"")
    for piece in dump:
        if isinstance(piece, Gap):
            if len(findings.gaps) < MAX_LISTED:
                findings.gaps.append(piece)
            continue
        findings.searched += len(piece.data)
        if (tail.end, tail.region) == (piece.address, piece.region):
            piece = Chunk(tail.address, tail.data + piece.data, piece.region)
        yield piece
        kept = piece.data[max(0, len(piece.data) - overlap) :]
        tail = Chunk(piece.end - len(kept), kept, piece.region)
