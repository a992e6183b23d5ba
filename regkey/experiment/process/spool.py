"""Keeps a capture out of this process's memory."""

import os
import weakref
from collections.abc import Iterator
from tempfile import TemporaryFile

from ...forensics.dumps.chunks import Chunk, Dump, Gap
from ...forensics.dumps.regions import Region
from .._scratch import room_for


class Spool:
    """A dump, kept in a file that has no name and goes when this object does."""

    def __init__(self, dump: Dump) -> None:
        self._pieces: list[tuple[Region, int, int] | Gap] = []
        with room_for("the capture"), TemporaryFile() as file:
            for piece in dump:
                if isinstance(piece, Chunk):
                    self._pieces.append((piece.place, piece.address, file.write(piece.data)))
                else:
                    self._pieces.append(piece)
            file.flush()
            self._file = os.dup(file.fileno())  # after a failure, the space is free again at once
        weakref.finalize(self, os.close, self._file)

    def __iter__(self) -> Iterator[Chunk | Gap]:
        offset = 0
        for piece in self._pieces:
            if isinstance(piece, Gap):
                yield piece
            else:
                place, address, size = piece
                yield Chunk.within(place, address, os.pread(self._file, size, offset))
                offset += size
