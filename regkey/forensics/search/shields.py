"""The keys that OpenSSH "shields": it encrypts each under the hash of 16 KiB that lie near it.

That is a defence against side channels, and none against a dump. `struct sshkey` ends with both, as
a pointer and a size each, and the size of the second is the mark that is looked for.
"""

import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha512
from itertools import islice
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from .._arrays import offsets_from
from .._cffi import lib
from ..dumps.chunks import Chunk, Dump, Gap
from ..dumps.reading import Watched, is_read_once, overlapping, parts_at
from ..dumps.regions import Region
from .findings import Findings

PREKEY_SIZE = 1 << 14
KEY_SIZES = range(64, 1 << 14, 16)
HEAP = range(1 << 22, 1 << 47, 16)  # what malloc can return
FIELDS = struct.Struct("<4Q")
MOST = 1000  # shields, and page tables for each

PAGE, ENTRIES, ENTRY = 1 << 12, 512, struct.Struct("<Q")
LEVELS = 4  # of page tables, which translate every address of the heap
FRAME, USER_PAGE = (1 << 52) - PAGE, 0b101  # in an entry of a page table

FORM = "ssh-agent's shielded keys"
MISSED = "in physical memory, a shielded key whose page tables the dump lacks"
ONLY_ONCE = "what may be a key that ssh-agent has shielded. That needs a file, not a pipe"


class Shield(NamedTuple):
    place: Region
    address: int  # of its fields, in the dump
    key: range  # addresses in its process
    prekey: range

    def pages(self) -> set[int]:
        return {at & -PAGE for span in (self.key, self.prekey) for at in (*span[::PAGE], span[-1])}


Mapped = tuple[Shield, dict[int, int]]  # with the address in the dump of each of its pages


def past_shields(search: Callable[[Dump], Findings], dump: Dump) -> Findings:
    """Run `search` on the dump, and on each key that can be unshielded from it."""
    noted: dict[Shield, None] = {}

    def note(chunk: Chunk) -> None:
        if len(noted) <= MOST:
            noted.update(dict.fromkeys(shields_in(chunk)))

    findings = search(Watched(dump, FIELDS.size - 1, note))
    if len(noted) > MOST:
        findings.gaps.append(Gap(0, 0, f"the keys that ssh-agent has shielded, beyond {MOST:,}"))
    shields = list(islice(noted, MOST))
    if shields and is_read_once(dump):
        findings.gaps += (Gap(shield.address, FIELDS.size, ONLY_ONCE) for shield in shields)
    elif shields and (keys := list(dict.fromkeys(unshielded(dump, shields)))):
        for hit in search(keys).hits:
            shape = replace(hit.shape, text=f"{hit.form}, shielded by OpenSSH")
            findings.hits.append(replace(hit, form=shape.text, shape=shape))
    return findings


def shields_in(chunk: Chunk) -> Iterator[Shield]:
    for start in (at - 24 for at in words_equal(chunk, 2**64 - 1, PREKEY_SIZE) if at >= 24):
        key, size, prekey, _ = FIELDS.unpack_from(chunk.data, start)
        if size in KEY_SIZES and key in HEAP and prekey in HEAP and key != prekey:
            spans = range(key, key + size), range(prekey, prekey + PREKEY_SIZE)
            yield Shield(chunk.place, chunk.address + start, *spans)


def words_equal(chunk: Chunk, mask: int, value: int) -> Iterable[int]:
    size = len(chunk.data)
    find = partial(lib.words_equal, chunk.data, size, -chunk.address % 8, mask, value)
    return offsets_from(find, size // 8)


def unshielded(dump: Dump, shields: list[Shield]) -> Iterator[Chunk]:
    """The plain keys. Each way to translate a pointer takes more passes than the one before.

    A process's dump has the pointers' own addresses. In physical memory, the page table that maps a
    shield's fields often maps its key and prekey too. If not, they are translated from the top.
    """
    tables, height = {shield: [shield.address & -PAGE] for shield in shields}, 0
    for levels in 0, 1, LEVELS:
        for _ in range(height, levels):
            tables = tables_above(dump, tables)
        maps, height = translated(dump, tables, levels), levels
        pages = pages_of(dump, maps)
        for shield, frames in maps:
            memory = {page: pages[shield.place.address_space, at] for page, at in frames.items()}
            secret = sha512(bytes_at(shield.prekey, memory)).digest()
            cipher = Cipher(algorithms.AES(secret[:32]), modes.CTR(secret[32:48]))
            plain = cipher.decryptor().update(bytes_at(shield.key, memory))
            if plain.startswith(bytes(3)):  # the length of its type's name
                address = frames[shield.key.start & -PAGE] + shield.key.start % PAGE
                yield Chunk.within(shield.place, address, plain)
                tables.pop(shield, None)


def bytes_at(span: range, memory: dict[int, bytearray]) -> bytes:
    pages = b"".join(memory[page] for page in range(span.start & -PAGE, span.stop, PAGE))
    return pages[span.start % PAGE :][: len(span)]


def tables_above(dump: Dump, below: dict[Shield, list[int]]) -> dict[Shield, list[int]]:
    """For each shield, the pages with an entry that gives one of these frames to a process."""
    frames = islice((at for some in below.values() for at in some if at <= FRAME), MOST)
    found: dict[int, dict[int, None]] = {frame: {} for frame in frames}
    for chunk in overlapping(dump, ENTRY.size - 1) if found else ():
        for frame, tables in found.items():
            for at in words_equal(chunk, FRAME | USER_PAGE, frame | USER_PAGE):
                if len(tables) < MOST:
                    tables[chunk.address + at & -PAGE] = None
    return {
        shield: [table for frame in some for table in found.get(frame, ())][:MOST]
        for shield, some in below.items()
    }


def translated(dump: Dump, roots: dict[Shield, list[int]], levels: int) -> list[Mapped]:
    """Where each shield's pages lie, if a root is the first of so many levels of page tables."""
    maps = [
        (shield, {page: root if levels else page for page in shield.pages()})
        for shield, some in roots.items()
        for root in some
    ]
    for level in reversed(range(levels)):
        pages = pages_of(dump, maps)
        for shield, frames in maps:
            for page, table in frames.items():
                at = page // PAGE // ENTRIES**level % ENTRIES * ENTRY.size
                [entry] = ENTRY.unpack_from(pages[shield.place.address_space, table], at)
                frames[page] = entry & FRAME
    return maps


def pages_of(dump: Dump, maps: list[Mapped]) -> dict[tuple[Hashable, int], bytearray]:
    """Each frame of the maps, by its address space and address. What the dump lacks is zeros."""
    wanted = {(shield.place.address_space, at) for shield, frames in maps for at in frames.values()}
    pages = {page: bytearray(PAGE) for page in wanted}
    for at, part in parts_at(dump, (at for _, at in wanted), PAGE) if wanted else ():
        if page := pages.get((part.place.address_space, at)):
            page[part.address - at : part.end - at] = part.data
    return pages
