"""A process's measurement, taken from outside it: its interpreter, and the program it was given.

Every Python program has the same executable, so that alone would tell none apart. Paths and
arguments are left out, so that one program measures the same wherever and however it is run.
docs/attestation.md says what this leaves open.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from .._errors import Error
from ._encoding import digest
from ._launch import Launch

CODE = (".py", ".pyc", ".so")
LIBPYTHON = re.compile(r"(/.*/libpython[^/\n]*)$", re.MULTILINE)
MAX_ENTRIES = 50_000  # in a package's directories
MAX_BYTES = 1 << 30


def measure_process(pid: int) -> bytes:
    proc = Path("/proc", str(pid))
    try:
        return digest("measurement", interpreter(proc), program(Launch(proc)))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}."
    except Error as error:
        cause = str(error)
    raise Error(f"cannot measure process {pid}: {cause}")


def interpreter(proc: Path) -> bytes:
    libraries = sorted(set(LIBPYTHON.findall(os.fsdecode((proc / "maps").read_bytes()))))
    return digest("interpreter", *map(binary_digest, [proc / "exe", *map(Path, libraries)]))


def program(launch: Launch) -> bytes:
    text = os.fsencode(launch.program)
    if launch.kind == "-c":
        return digest("command", text)
    if launch.kind == "-m":
        return digest("module", text, *contents(launch.package()))
    return digest("script", *contents([launch.resolve(launch.program)]))


def contents(places: list[Path]) -> Iterator[bytes]:
    """The name within its place, and the digest, of each file of code."""
    files = [(place, path) for place in places for path in sorted(code_in(place))]
    if sum(path.stat().st_size for _, path in files) > MAX_BYTES:
        raise Error("its code is larger than 1 GiB.")
    for place, path in files:
        yield os.fsencode(path.relative_to(place))
        yield file_digest(path)


def code_in(place: Path) -> Iterator[Path]:
    if not place.is_dir():
        yield place
        return
    entries = 0
    for directory, children, names in os.walk(place, onerror=throw, followlinks=True):
        children[:] = (child for child in children if child != "__pycache__")
        if (entries := entries + len(children) + len(names)) > MAX_ENTRIES:
            raise Error(f"{place} has more than {MAX_ENTRIES:,} entries.")
        yield from (Path(directory, name) for name in names if name.endswith(CODE))


def throw(error: OSError) -> None:
    raise error


def file_digest(path: Path) -> bytes:
    # The caller chose the path, and it may be a pipe that would never open or a device.
    if not stat.S_ISREG(path.stat().st_mode):
        raise Error(f"{path} is not a regular file.")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def binary_digest(path: Path) -> bytes:
    """Interpreters are large and few, so each is hashed once for as long as it is unchanged."""
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise Error("its interpreter is larger than 1 GiB.")
    known = slot_for(status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    if not known:
        hashed = file_digest(path)
        if not os.path.samestat(status, path.stat()):
            raise Error("it changed while it was being measured.")
        known.append(hashed)
    return known[0]


@lru_cache(maxsize=64)
def slot_for(*version_of_file: int) -> list[bytes]:
    return []
