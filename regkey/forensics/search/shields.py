"""The keys that OpenSSH "shields": it encrypts each under the hash of 16 KiB that lie near it.

That is a defence against side channels, and none against a dump. `struct sshkey` ends with both, as
a pointer and a size each, and the size of the second is the mark that is looked for.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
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

PAGE, ENTRIES = 1 << 12, 512
FRAME, USER_PAGE = (1 << 52) - PAGE, 0b101  # in an entry of a page table

FORM = "ssh-agent's shielded keys"
MISSED = "in physical memory, a shielded key that lies under two page tables"
ONLY_ONCE = "what may be a key that ssh-agent has shielded. That needs a file, not a pipe"


class Shield(NamedTuple):
    place: Region
    address: int  # of its fields, in the dump
    key: range  # addresses in its process
    prekey: range

    def pages(self) -> set[int]:
        return {at & -PAGE for span in (self.key, self.prekey) for at in (*span[::PAGE], span[-1])}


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
    """A process's dump has the pointers' own addresses. In physical memory, the page table that
    maps a shield's fields nearly always maps its key and prekey too, since the heap is small."""
    tables = page_tables(dump, {shield.address & -PAGE for shield in shields})
    maps = [(shield, {page: page for page in shield.pages()}) for shield in shields]
    maps += (
        (shield, {page: table[page // PAGE % ENTRIES] & FRAME for page in shield.pages()})
        for shield in shields
        for table in tables.get(shield.address & -PAGE, ())
    )
    wanted = {(shield.place.text, at) for shield, frames in maps for at in frames.values()}
    pages = {page: bytearray(PAGE) for page in wanted}  # what the dump lacks stays zeros
    for at, part in parts_at(dump, (at for _, at in wanted), PAGE):
        if page := pages.get((part.region, at)):
            page[part.address - at : part.end - at] = part.data
    for shield, frames in maps:
        memory = {page: pages[shield.place.text, frame] for page, frame in frames.items()}
        secret = sha512(bytes_at(shield.prekey, memory)).digest()
        cipher = Cipher(algorithms.AES(secret[:32]), modes.CTR(secret[32:48]))
        plain = cipher.decryptor().update(bytes_at(shield.key, memory))
        if plain.startswith(bytes(3)):  # the length of its type's name
            address = frames[shield.key.start & -PAGE] + shield.key.start % PAGE
            yield Chunk.within(shield.place, address, plain)


def bytes_at(span: range, memory: dict[int, bytearray]) -> bytes:
    pages = b"".join(memory[page] for page in range(span.start & -PAGE, span.stop, PAGE))
    return pages[span.start % PAGE :][: len(span)]


def page_tables(dump: Dump, frames: set[int]) -> dict[int, list[tuple[int, ...]]]:
    """For each frame, the pages that have an entry which gives it to a process."""
    found: dict[int, list[tuple[int, ...]]] = {frame: [] for frame in frames if frame <= FRAME}
    for chunk in overlapping(dump, PAGE):
        for frame, tables in found.items():
            for at in words_equal(chunk, FRAME | USER_PAGE, frame | USER_PAGE):
                start = at - (chunk.address + at) % PAGE
                if 0 <= start <= len(chunk.data) - PAGE and len(tables) < MOST:
                    tables.append(struct.unpack_from(f"<{ENTRIES}Q", chunk.data, start))
    return found
