"""The memory's Unix socket, and what crosses it. None of this is stored, or public.

The attester sends a request and shuts its side. The memory answers with a grant or a refusal.
"""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._errors import Error
from ._encoding import Layout
from ._quote import DIGEST_SIZE
from ._scheme import KEY

REQUEST = Layout(b"RKAR", (DIGEST_SIZE,))  # the claim: there is no room for a measurement
GRANT = Layout(b"RKAG", (KEY.size, DIGEST_SIZE))  # the key and the measurement; the subset follows
REFUSAL = b"RKAE"  # the cause follows, as text
REPLY_MAX = 1 << 16

ADDRESS_MAX = 107  # bytes
PATIENCE = 60  # seconds, of an attester


@contextmanager
def address(path: Path) -> Iterator[str]:
    """A name for `path` that is short enough for a socket, however deep its directory lies."""
    if len(os.fsencode(path)) <= ADDRESS_MAX:
        yield str(path)
        return
    directory = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{directory}/{path.name}"
    finally:
        os.close(directory)


@contextmanager
def connected(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as connection, address(path) as name:
        # With settimeout() first, a full backlog would fail at once, where it should wait.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", PATIENCE, 0))
        connection.connect(name)
        connection.settimeout(PATIENCE)
        yield connection


def remove_if_stale(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not path.is_socket():
        raise Error(f"{path} exists and is not a socket. Choose another name.")
    try:
        with connected(path):
            raise Error(f"another server is listening on {path}.")
    except ConnectionRefusedError:
        path.unlink()


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            remove_if_stale(path)
            with address(path) as name:
                listener.bind(name)
            listener.listen()
            ours = path.lstat()
        except OSError as error:
            raise Error(f"cannot listen on {path}: {error.strerror or error}.") from None
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(path.lstat(), ours):
                    path.unlink()


def peer_of(connection: socket.socket) -> int:
    """The process that connected, on the kernel's word."""
    credentials = struct.Struct("iII")
    pid, _, _ = credentials.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    )
    return int(pid)
