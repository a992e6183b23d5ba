"""A thread's registers, as ptrace gives them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ..forensics._cffi import lib
from ..forensics.dumps.chunks import Chunk
from ..forensics.dumps.regions import Region, Space
from ._tracer.x86 import I386, NAMES, Registers

GENERAL = NAMES[: NAMES.index("orig_rax")]

# Offsets in the first 512 bytes of XSAVE's area, which are the same on every processor.
X87, XMM, ENABLED = 32, 160, 464
# The later components, by their bits in XCR0.
YMM_HIGH, MASKS, ZMM_HIGH, ZMM_MORE, TILES, APX = 2, 5, 6, 7, 18, 19
# Those that hold whole registers: each one's name, the first number, and the size.
WHOLE = {MASKS: ("k", 0, 8), ZMM_MORE: ("zmm", 16, 64), TILES: ("tmm", 0, 1024), APX: ("r", 16, 8)}

Layout = Mapping[int, slice]  # where each component lies in the area


@cache
def this_processors_layout() -> Layout:
    places = {component: lib.xsave_place_of(component) for component in range(YMM_HIGH, 63)}
    return {component: slice(p.offset, p.offset + p.size) for component, p in places.items()}


@dataclass(frozen=True)
class Thread:
    pid: int
    tid: int
    general: bytes
    extended: bytes

    @property
    def address(self) -> int:
        """The address of its next instruction."""
        return Registers(self.general).address

    def chunks(self, owner: Region) -> Iterator[Chunk]:
        """A chunk for each register. `owner` names the thread's process."""
        whose = owner.text if self.tid == self.pid else f"thread {self.tid} of {owner}"
        thread = replace(owner, space=Space.REGISTER, thread=self.tid)
        for name, content in self.registers():
            yield Chunk.within(replace(thread, text=f"{name} of {whose}", name=name), 0, content)

    def registers(self, layout: Layout | None = None) -> Iterator[tuple[str, bytes]]:
        """Each register's name and content. A component that we cannot name comes in one piece."""
        is_32_bit = Registers(self.general).mode is I386
        for name, content in zip(GENERAL, pieces(self.general, 8), strict=False):
            if not is_32_bit:
                yield name, content
            elif name.isalpha():
                yield f"e{name[1:]}", content[:4]
        yield from numbered("st", 0, pieces(self.extended[X87:XMM], 16))

        enabled = int.from_bytes(self.extended[ENABLED : ENABLED + 8], "little")
        places = (layout or this_processors_layout()).items()
        parts = {part: self.extended[place] for part, place in places if enabled >> part & 1}
        slices = [pieces(self.extended[XMM : XMM + 16 * 16], 16)]
        for part, size in (YMM_HIGH, 16), (ZMM_HIGH, 32):
            if part in parts:
                slices.append(pieces(parts.pop(part), size))
        vectors = [b"".join(lanes) for lanes in zip(*slices, strict=True)]
        yield from numbered(f"{'xyz'[len(slices) - 1]}mm", 0, vectors[: 8 if is_32_bit else 16])
        for part, content in parts.items():
            if part not in WHOLE:
                yield f"XSAVE component {part}", content
            elif part == MASKS or not is_32_bit:
                name, first, size = WHOLE[part]
                yield from numbered(name, first, pieces(content, size))


def pieces(content: bytes, size: int) -> list[bytes]:
    return [content[at : at + size] for at in range(0, len(content), size)]


def numbered(name: str, first: int, contents: list[bytes]) -> Iterator[tuple[str, bytes]]:
    return ((f"{name}{number}", content) for number, content in enumerate(contents, first))
