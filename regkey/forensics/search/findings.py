"""What a search reports: where a secret lies and in what form, never the secret itself."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from ..dumps.chunks import MEMORY, Chunk, Dump, Gap, Unreadable

MAX_LISTED = 100_000  # hits of each secret, and gaps
BLANK = "the memory is only zeros or another repeated byte, so its capture failed"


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
    forms: tuple[str, ...] = field(default=(), compare=False, repr=False)  # that were searched for
    missed: tuple[str, ...] = field(
        default=(), compare=False, repr=False
    )  # that would not be found

    @property
    def complete(self) -> bool:
        """Whether the search covered all that the dump should hold, and so could call it clean."""
        return self.searched > 0 and all(isinstance(gap, Unreadable) for gap in self.gaps)


class Listing:
    """The longest hit at each place. No number of copies hides another secret, form or length."""

    def __init__(self) -> None:
        self._hits: dict[Hashable, Hit] = {}
        self._counts = Counter[str]()
        self._longest = Counter[tuple[str, str]]()
        self._overflowed: dict[str, None] = {}

    def add(self, place: Hashable, hit: Hit) -> bool:
        """False if there is no more room for hits of this secret, form and size."""
        kind = hit.secret, hit.form
        if listed := self._hits.get(place):
            if listed.size >= hit.size:
                return True
        elif self._counts[hit.secret] < MAX_LISTED or hit.size > self._longest[kind]:
            self._counts[hit.secret] += 1
        else:
            self._overflowed[hit.secret] = None
            return False
        self._hits[place] = hit
        self._longest[kind] = max(self._longest[kind], hit.size)
        return True

    def write_to(self, findings: Findings) -> None:
        findings.hits = list(self._hits.values())
        for secret in self._overflowed:
            findings.gaps.append(Gap(0, 0, f"the hits of {secret} beyond {MAX_LISTED:,}"))


def overlapping(dump: Dump, overlap: int, findings: Findings) -> Iterator[Chunk]:
    """Each chunk, behind the end of the one before if they adjoin: a secret may straddle the two.

    It records the coverage in `findings`.
    """
    tail, has_memory, is_blank = Chunk(0, b""), False, True
    for piece in dump:
        if isinstance(piece, Gap):
            if len(findings.gaps) < MAX_LISTED:
                findings.gaps.append(piece)
            continue
        findings.searched += len(piece.data)
        if is_blank and piece.region == MEMORY and piece.data:
            has_memory, is_blank = True, piece.data == bytes(piece.data[:1]) * len(piece.data)
        if (tail.end, tail.region) == (piece.address, piece.region):
            piece = Chunk(tail.address, tail.data + piece.data, piece.region)
        yield piece
        kept = piece.data[max(0, len(piece.data) - overlap) :]
        tail = Chunk(piece.end - len(kept), kept, piece.region)
    if has_memory and is_blank:
        findings.gaps.append(Gap(0, 0, BLANK))
