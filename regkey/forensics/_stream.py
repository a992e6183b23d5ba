"""A dump file's bytes, read once from start to end, through any layers of compression."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# Small steps, because a decompressor that fails drops the output of its last one.
COMPRESSED_STEP = 16 << 10
PLAIN_STEP = 1 << 20
XZ_MEMORY = 256 << 20

# LiME's zlib stream has a 2 KiB window, which gives it the unusual start 38 8d.
ZLIB_STARTS = (b"\x38\x8d", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
COMPRESSIONS: dict[str, tuple[tuple[bytes, ...], Callable[[], Any]]] = {
    "zlib": (ZLIB_STARTS, zlib.decompressobj),
    "gzip": ((b"\x1f\x8b\x08",), partial(zlib.decompressobj, 16 + zlib.MAX_WBITS)),
    "xz": ((b"\xfd7zXZ\0",), partial(lzma.LZMADecompressor, memlimit=XZ_MEMORY)),
    "bzip2": (tuple(b"BZh%d" % level for level in range(1, 10)), bz2.BZ2Decompressor),
}


class Stream:
    """A stream that cannot go on just ends, and adds the reason to `failures`."""

    def __init__(self, blocks: Iterator[bytes], failures: list[str]) -> None:
        self._blocks = blocks
        self._held = memoryview(b"")
        self.failures = failures
        self.position = 0

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes come only at the end."""
        parts, missing = [], size
        while missing:
            if not self._held:
                if (block := next(self._blocks, None)) is None:
                    break
                self._held = memoryview(block)
            parts.append(self._held[:missing])
            self._held = self._held[missing:]
            missing -= len(parts[-1])
        self.position += size - missing
        return b"".join(parts)

    def peek(self, size: int) -> bytes:
        if len(self._held) < size:
            self.unread(self.read(size))
        return bytes(self._held[:size])

    def unread(self, data: bytes) -> None:
        self._held = memoryview(data + self._held)
        self.position -= len(data)


def compression_of(stream: Stream) -> str | None:
    start = stream.peek(8)
    return next(
        (name for name, (magic, _) in COMPRESSIONS.items() if start.startswith(magic)), None
    )


def decompressed(stream: Stream, compression: str) -> Stream:
    def blocks() -> Iterator[bytes]:
        try:
            while stream.peek(1):  # parallel compressors write many members
                yield from member(stream, COMPRESSIONS[compression][1]())
        except EOFError:
            stream.failures.append(f"the {compression} data is cut short")
        except (zlib.error, lzma.LZMAError, OSError):
            stream.failures.append(f"the {compression} data is damaged")

    return Stream(blocks(), stream.failures)


def member(stream: Stream, decompressor: Any) -> Iterator[bytes]:
    data = b""
    while True:
        yield (output := decompressor.decompress(data, PLAIN_STEP))
        if decompressor.eof:
            return stream.unread(decompressor.unused_data)
        data = getattr(decompressor, "unconsumed_tail", b"")  # only zlib hands its input back
        if not (output or data or (data := stream.read(COMPRESSED_STEP))):
            raise EOFError
