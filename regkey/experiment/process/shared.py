"""The files behind a process's memory, which is where Linux keeps shared memory.

Reading a hole through a mapping makes Linux allocate the page. And a page can hold data without
being in the process's page tables, as when another process wrote it. The file knows both.
"""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .._mappings import Mapping

OPEN_MEMORY = ("/memfd:", "/dev/shm/")  # from memfd_create and shm_open


class Descriptor(NamedTuple):
    link: Path  # in /proc
    target: str
    size: int


Descriptors = dict[tuple[int, int], Descriptor]  # by device and inode


def descriptors_of(tid: int) -> Descriptors:
    """One descriptor for each piece of shared memory, and each deleted file, that is open."""
    found: Descriptors = {}
    for link in Path(f"/proc/{tid}/fd").iterdir():
        target = str(link.readlink())
        if target.startswith(OPEN_MEMORY) or target.endswith(" (deleted)"):
            with suppress(OSError):  # a file system that no longer answers
                if stat.S_ISREG((facts := link.stat()).st_mode):
                    descriptor = Descriptor(link, target, facts.st_size)
                    found.setdefault((facts.st_dev, facts.st_ino), descriptor)
    return found


@contextmanager
def file_behind(mapping: Mapping, tid: int, descriptors: Descriptors) -> Iterator[int | None]:
    """The mapping's file, open for reading, or None if this user has no way to it."""
    ways = [
        Path(f"/proc/{tid}/map_files/{mapping.start:x}-{mapping.end:x}"),  # only for root
        Path(f"/proc/{tid}/root/{mapping.path}"),
    ]
    if mapping.file in descriptors:
        ways.append(descriptors[mapping.file].link)
    for way in ways:
        try:
            facts = way.stat()
            # On btrfs and overlayfs, stat gives another device than the list of mappings does.
            if not stat.S_ISREG(facts.st_mode) or facts.st_ino != mapping.file[1]:
                continue
            file = way.open("rb", buffering=0)
        except OSError:
            continue
        with file:
            yield file.fileno()
        return
    yield None


def data_in(file: int, offsets: range) -> Iterator[range]:
    """The parts of a file, among `offsets`, that are not holes."""
    at = offsets.start
    while at < offsets.stop:
        try:
            start = os.lseek(file, at, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # there is no more
                return
            raise
        at = os.lseek(file, start, os.SEEK_HOLE)
        if start < offsets.stop:
            yield range(start, min(at, offsets.stop))


def merged(spans: Iterable[range]) -> list[range]:
    """The union of the spans, in order."""
    union: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if union and span.start <= union[-1].stop:
            union[-1] = range(union[-1].start, max(union[-1].stop, span.stop))
        else:
            union.append(span)
    return union


def uncovered(whole: range, spans: Iterable[range]) -> Iterator[range]:
    """The parts of `whole` that are in none of the spans."""
    at = whole.start
    for span in *merged(spans), range(whole.stop, whole.stop):
        if part := range(at, min(span.start, whole.stop)):
            yield part
        at = max(at, span.stop)
