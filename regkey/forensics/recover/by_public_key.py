"""The search for a private key that nobody knows, by trying what memory holds on its public key."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._values import FilePath
from .._arrays import streamed_on_every_cpu
from ..dumps.chunks import Chunk, Dump
from ..dumps.reading import overlapping
from ..keys.public import PublicKey, target_of
from ..keys.targets import Target
from ..repair.budget import Progress
from ..search import shields
from ..search.findings import Findings, Hit, Listing, counted
from .decayed import Repair
from .readings import FORMS, Joined, Sighting, longest_form, sightings

BLOCK = 2 << 20  # bytes for a thread at a time: enough to fill a sweep with walks
WORD = 8  # a block keeps addresses modulo this


def find_by_public_key(
    dump: Dump,
    public_key: PublicKey | FilePath,
    *,
    decay: float | None = None,
    effort: float = 1,
    progress: Progress | None = None,
) -> Findings:
    """Find the private key of `public_key`: whole, or else repaired from that rate of decay."""
    return find_target(dump, target_of(public_key), decay, effort, progress)


def find_target(
    dump: Dump, target: Target, decay: float | None, effort: float, progress: Progress | None
) -> Findings:
    if decay is None:
        return PublicKeySearch(target).run(dump)
    search = PublicKeySearch(target.for_repair())
    repair, coverage = Repair(search.target, decay, effort, progress), Findings()
    if repair.is_mild:
        coverage = search.run_once(repair.watching(dump))
    else:
        deque(counted(repair.watching(dump), coverage), maxlen=0)
    if search.target is not target:
        taken_for = search.target.hex_algorithm
        coverage.missed += (f"any kind of key but {taken_for}, for which the hex was taken",)
    return repair.finish(coverage)


class PublicKeySearch:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._overlap = longest_form(self.target)

    def run(self, dump: Dump) -> Findings:
        findings = shields.past_shields(self.run_once, dump)
        forms, missed = (*findings.forms, shields.FORM), (*findings.missed, shields.MISSED)
        return replace(findings, forms=forms, missed=missed)

    def run_once(self, dump: Dump) -> Findings:
        forms = f"{self.target.sought}, whole and in one piece", *FORMS
        missed = (
            "a key that is in pieces, in another form, masked, split or encrypted",
            "a key that does not look random: of random ones, fewer than 1 in 10 million",
            "bytes that have lost their leading zeros, unless DER or SSH gives their length",
            self.target.missed,
        )
        findings, listing = Findings(forms=forms, missed=missed), Listing()
        chunks = overlapping(counted(dump, findings), self._overlap)
        for found in streamed_on_every_cpu(self._hits_in, self._blocks(chunks)):
            for place, hit in found:
                listing.add(place, hit)
        listing.write_to(findings)
        findings.hits.sort(key=lambda hit: (hit.region, hit.address))
        return findings

    def _blocks(self, chunks: Iterable[Chunk]) -> Iterator[Joined[Chunk]]:
        block = Joined[Chunk]()
        for chunk in chunks:
            before, after = chunk.address % WORD, -chunk.end % WORD
            origin = Chunk.within(chunk.place, chunk.address - before, b"")
            block.add(origin, bytes(before) + chunk.data + bytes(after))
            if block.size >= BLOCK:
                yield block
                block = Joined()
        yield block

    def _hits_in(self, block: Joined[Chunk]) -> list[tuple[object, Hit]]:
        return [placed(block, seen) for seen in sightings(self.target, block.data())]


def placed(block: Joined[Chunk], seen: Sighting) -> tuple[object, Hit]:
    """A number that is read with its leading zeros and without them has one place: its low end."""
    chunk, offset = block.locate(seen.offset)
    form = (
        replace(seen.form, text=f"Montgomery, {seen.form}")
        if seen.what.is_montgomery
        else seen.form
    )
    hit = Hit.within(chunk.place, chunk.address + offset, seen.size, seen.what.secret, form)
    low_end = hit.address + (hit.size if seen.is_big_endian else 0)
    return (hit.region, low_end, hit.secret, hit.form), hit
