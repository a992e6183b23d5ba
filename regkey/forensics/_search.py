"""The search for known secrets: any eight bytes in a row, of any form, at any address."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from ._cffi import ffi, lib
from ._dump import Chunk, Dump, Gap
from ._forms import Pattern

RUNS_PER_CALL = 1024


@dataclass(frozen=True)
class Hit:
    address: int
    size: int
    secret: str
    form: str
    whole: bool


@dataclass
class Findings:
    hits: list[Hit] = field(default_factory=list)
    searched: int = 0  # bytes
    gaps: list[Gap] = field(default_factory=list)


class Search:
    """Built once for a set of patterns, and run over any number of dumps."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = list(patterns)
        sizes = [len(pattern.data) for pattern in self._patterns]
        self._longest = max(sizes, default=0)
        self._data = ffi.new("uint8_t[]", b"".join(pattern.data for pattern in self._patterns))
        self._ends = ffi.new("uint32_t[]", list(accumulate(sizes)))
        self._index = ffi.gc(lib.search_new(self._data, self._ends, len(sizes)), lib.search_free)
        if not self._index:
            raise MemoryError

    def run(self, dump: Dump) -> Findings:
        findings = Findings()
        hits: dict[tuple[int, int], Hit] = {}
        tail = Chunk(0, b"")
        for piece in dump:
            if isinstance(piece, Gap):
                findings.gaps.append(piece)
                continue
            findings.searched += len(piece.data)
            # A secret may straddle two chunks, so each is searched with the end of the one before.
            chunk = (
                Chunk(tail.address, tail.data + piece.data) if tail.end == piece.address else piece
            )
            for copy, hit in self._hits_in(chunk):
                if copy not in hits or hits[copy].size < hit.size:
                    hits[copy] = hit
            kept = chunk.data[-self._longest :]
            tail = Chunk(chunk.end - len(kept), kept)
        findings.hits = list(hits.values())
        return findings

    def _hits_in(self, chunk: Chunk) -> Iterator[tuple[tuple[int, int], Hit]]:
        """Each hit, under the name of the copy that it is part of: its pattern and its start."""
        runs, position = ffi.new("struct search_run[]", RUNS_PER_CALL), ffi.new("size_t *")
        count = RUNS_PER_CALL
        while count == RUNS_PER_CALL:
            count = lib.search_find(self._index, chunk.data, len(chunk.data), position, runs, count)
            for run in runs[0:count]:
                pattern, address = self._patterns[run.pattern], chunk.address + run.offset
                if run.size >= pattern.shortest_hit:
                    whole = run.size == len(pattern.data)
                    hit = Hit(address, run.size, pattern.secret, pattern.form, whole)
                    yield (run.pattern, address - run.start), hit
