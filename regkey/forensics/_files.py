"""Dump files, told apart by their content."""

import os
from collections.abc import Iterator
from io import FileIO

from .._errors import Error
from .._native import FilePath
from ._dump import CHUNK_SIZE, MEMORY, Chunk, Gap
from ._elf import is_core, read_core
from ._ranges import AVML, EVERYTHING, LIME, copy, read_ranges
from ._stream import Stream, compression_of, decompressed

MAX_LAYERS = 4

# Searched as raw bytes, these would look clean whatever they hold.
PIPE = "Pipe it through `{}`, and give - as the dump."
UNREADABLE = {
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", PIPE.format("zstd -dc")),
    b"\x50\x2a\x4d\x18": ("compressed with zstd", PIPE.format("zstd -dc")),
    b"\x04\x22\x4d\x18": ("compressed with lz4", PIPE.format("lz4 -dc")),
    b"PK\3\4": ("a zip archive", "Unpack it first."),
    b"7z\xbc\xaf\x27\x1c": ("a 7z archive", "Unpack it first."),
    b"Rar!\x1a\7": ("a RAR archive", "Unpack it first."),
    b"KDUMP   ": ("a compressed kdump", "Take the dump as ELF, with `makedumpfile -E`."),
    b"makedumpfile": ("a flattened kdump", "Rearrange it with `makedumpfile -R`."),
    b"QEVM\0\0\0": ("QEMU's saved state", "Take the dump with `dump-guest-memory`."),
    b"LibvirtQemud": ("libvirt's saved state", "Take the dump with `virsh dump --memory-only`."),
}


class DumpFile:
    """Each iteration reads the file afresh. `format` and `position` follow the latest."""

    def __init__(self, path: FilePath) -> None:
        self._path = os.fsdecode(path)
        self.format = "raw"
        self.position = 0
        self.size: int | None = None  # unknown for a pipe

    def __iter__(self) -> Iterator[Chunk | Gap]:
        try:
            file = FileIO(os.dup(0) if self._path == "-" else self._path)
        except OSError as error:
            raise Error(f"cannot read {self._path}: {error.strerror}.") from None
        with file:
            self.position, self.size = 0, os.fstat(file.fileno()).st_size or None
            failures: list[str] = []
            yield from self._unpack(Stream(self._blocks(file, failures), failures))
            yield from (Gap(0, 0, reason) for reason in failures)

    def _blocks(self, file: FileIO, failures: list[str]) -> Iterator[bytes]:
        try:
            while block := file.read(CHUNK_SIZE):
                self.position += len(block)
                yield block
        except OSError as error:
            failures.append(f"reading failed at offset {self.position:#x}: {error.strerror}")

    def _unpack(self, stream: Stream) -> Iterator[Chunk | Gap]:
        layers: list[str] = []
        while compression := compression_of(stream):
            if len(layers) == MAX_LAYERS:
                raise Error(f"{self._path} is compressed more than {MAX_LAYERS} times over.")
            stream, layers = decompressed(stream, compression), [compression, *layers]

        start = stream.peek(512)
        for magic, (what, advice) in UNREADABLE.items():
            if start.startswith(magic):
                raise Error(f"{self._path} is {what}. {advice}")
        if start[257:262] == b"ustar":
            raise Error(f"{self._path} is a tar archive. Unpack it first.")

        pieces: Iterator[Chunk | Gap]
        name, pieces = "raw", copy(stream, 0, EVERYTHING, MEMORY)
        if start.startswith((LIME[:4], AVML[:4])):
            name, pieces = "LiME" if start.startswith(LIME[:4]) else "AVML", read_ranges(stream)
        elif is_core(start):
            name, pieces = "ELF core", read_core(stream)
        elif len(start) < 32:
            yield Gap(0, 0, "the dump is too short to hold a key" if start else "the dump is empty")
        self.format = ", ".join([name, *layers])
        yield from pieces


def read_dump(path: FilePath) -> DumpFile:
    """The chunks and gaps of a dump in any supported format. "-" is standard input."""
    return DumpFile(path)
