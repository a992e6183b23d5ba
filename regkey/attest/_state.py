"""The co-processor's persistent store: the master key, and the next counter."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import Error
from ._curve import SCALAR_SIZE, Scalar
from ._encoding import TEXT_MAX, Layout, digest, from_pem, to_pem
from ._scheme import COUNTER_SIZE, KEY, SESSIONS, MasterKey, VerifyingKey

NAME = "state"
PUBLIC_NAME = "public.key"  # beside it
LABEL = "REGKEY ATTESTATION PRIVATE KEY"  # no RegKey command writes over a PEM private key
CHECKSUM_SIZE = 8
STATE = Layout(b"RKAS", (KEY.size, SCALAR_SIZE, COUNTER_SIZE, CHECKSUM_SIZE))


def encode(master: MasterKey, counter: int) -> bytes:
    fields = master.public.encoded, master.alpha.to_be_bytes(), counter.to_bytes(COUNTER_SIZE)
    return to_pem(LABEL, STATE.pack(*fields, digest("state", *fields)[:CHECKSUM_SIZE]))


def read(path: Path) -> tuple[bytes, bytes, int]:
    """The public key and alpha, still encoded, and the counter."""
    try:
        with path.open("rb") as file:
            public, alpha, counter, checksum = STATE.unpack(
                from_pem(LABEL, file.read(TEXT_MAX + 1))
            )
        if checksum != digest("state", public, alpha, counter)[:CHECKSUM_SIZE]:
            raise Error("it is damaged.")
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}.") from None
    except Error as cause:
        raise Error(f"cannot use {path}: {cause}") from None
    return public, alpha, int.from_bytes(counter)


def load(directory: Path) -> MasterKey:
    public, alpha, _ = read(directory / NAME)
    return MasterKey(VerifyingKey.decode(public), Scalar.from_be_bytes(alpha))


def take_counter(directory: Path, master: MasterKey) -> int:
    """A value that no call has returned or will return, whenever any process dies.

    It is read afresh under a lock, because a killed server's co-processor outlives it for a moment.
    Replacing a link would leave a second copy at the old counter, so it is the target that changes.
    """
    path = directory / NAME
    try:
        target = Path(os.path.realpath(path))
        with locked(target.parent) as descriptor:
            public, _, counter = read(target)
            if (names := target.stat().st_nlink) > 1:
                raise Error(
                    f"{path} has {names} hard links, and the others would repeat its counters. "
                    "Remove them, or make them symbolic links."
                )
            if public != master.public.encoded:
                raise Error(f"{path} was replaced by another key's. Start the server again.")
            if counter >= SESSIONS:
                raise Error(f"{path} has used all its {SESSIONS:,} sessions. Make a new key.")
            replace(target, encode(master, counter + 1))
            os.fsync(descriptor)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}.") from None
    return counter


@contextmanager
def locked(directory: Path) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def replace(path: Path, content: bytes) -> None:
    """The draft's name is fixed, so that crashes do not scatter copies of the master key."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
