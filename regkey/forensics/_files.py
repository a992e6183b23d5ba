"""Reads dump files."""

from collections.abc import Iterator
from pathlib import Path

from ._dump import CHUNK_SIZE, Chunk


def read_dump(path: Path) -> Iterator[Chunk]:
    with path.open("rb") as file:
        while data := file.read(CHUNK_SIZE):
            yield Chunk(file.tell() - len(data), data)
