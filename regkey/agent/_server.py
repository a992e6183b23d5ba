"""Serves a keyring on a socket. No client can hold up another, or leave a secret behind."""

import asyncio
import ctypes
import resource
import signal
import socket
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from ._keyring import FAILURE, Keyring
from ._socket import is_from_owner
from ._wire import MESSAGE_MAX, Message

SPARE_DESCRIPTORS = 64  # for the vault, the loop, and threads that read certificates
CHUNK = 16 * 1024
PR_SET_DUMPABLE = 4

GRANTED = Message.REQUEST_IDENTITIES, Message.SIGN_REQUEST
ADDING = Message.ADD_IDENTITY, Message.ADD_ID_CONSTRAINED
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


async def receive(connection: socket.socket, size: int, *, keep: bool = True) -> bytes:
    """Reads no byte beyond `size`. What it does not keep is only ever in `buffer`, and is wiped
    before the next wait: a client may stall in the middle of a private key."""
    buffer, kept = bytearray(min(size, CHUNK)), bytearray()
    view = memoryview(buffer)
    while size:
        try:
            count = await asyncio.get_running_loop().sock_recv_into(connection, view[:size])
            if keep:
                kept += view[:count]
        finally:
            view[:] = bytes(len(view))
        if not count:
            raise EOFError
        size -= count
        await asyncio.sleep(0)  # reading never waits while there is data, so give others a turn
    return bytes(kept)


class Server:
    """A client that has had a signature is never dropped: sshd keeps one connection for each
    session, and ends the session if that is gone at the next key exchange."""

    def __init__(self, keyring: Keyring, descriptors: int) -> None:
        self._keyring = keyring
        self._clients: dict[socket.socket, asyncio.Task[None]] = {}
        self._expendable: OrderedDict[socket.socket, None] = OrderedDict()  # longest quiet first
        self._room = max(descriptors - SPARE_DESCRIPTORS, descriptors // 4)

    async def accept(self, listener: socket.socket) -> None:
        while True:
            try:
                self._admit((await asyncio.get_running_loop().sock_accept(listener))[0])
                await asyncio.sleep(0)
            except OSError as error:  # the machine is short of memory or files
                self._keyring.complain(f"cannot accept a client: {error.strerror}.")
                await asyncio.sleep(1)

    def _admit(self, connection: socket.socket) -> None:
        if is_from_owner(connection) and self._make_room():
            self._clients[connection] = asyncio.create_task(self._serve(connection))
            self._expendable[connection] = None
        else:
            connection.close()

    def _make_room(self) -> bool:
        if len(self._clients) < self._room:
            return True
        if self._expendable:  # or idle clients could shut out all others
            quietest, _ = self._expendable.popitem(last=False)
            self._clients.pop(quietest).cancel()
            return True
        self._keyring.complain(
            f"turned a client away, since {self._room} are connected. "
            "Raise the hard limit on open files."
        )
        return False

    async def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(EOFError, OSError):
                while 0 < (size := int.from_bytes(await receive(connection, 4))) <= MESSAGE_MAX:
                    if connection in self._expendable:
                        self._expendable.move_to_end(connection)
                    answer = await self._answer(connection, size)
                    if answer[4] == Message.SIGN_RESPONSE:
                        self._expendable.pop(connection, None)
                    await asyncio.get_running_loop().sock_sendall(connection, answer)
        finally:
            self._clients.pop(connection, None)
            self._expendable.pop(connection, None)

    async def _answer(self, connection: socket.socket, size: int) -> bytes:
        [kind] = await receive(connection, 1)
        if kind in GRANTED:
            body = await receive(connection, size - 1)
            return await asyncio.to_thread(self._keyring.answer, kind, body)
        await receive(connection, size - 1, keep=False)  # a private key, a PIN or a password
        if kind in ADDING:
            self._keyring.complain(
                "refused to add a plain key. Protect it with `regkey import`, and name it here."
            )
        return FAILURE


def forbid_debuggers() -> None:
    """As ssh-agent does. On the simulated backend they, or a core file, would get the registers."""
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, ctypes.c_ulong(0))


def raise_descriptor_limit() -> int:
    """Returns the new limit on open files. Only a program that calls select() needs a low one."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


def serve(
    keyring: Keyring, listening: AbstractContextManager[socket.socket], on_ready: Callable[[], None]
) -> None:
    """Enters `listening`, and serves on its socket until a signal says to stop."""

    async def main() -> None:
        task = asyncio.current_task()
        assert task
        for number in STOP_SIGNALS:  # before there is a socket to leave behind
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with listening as listener, suppress(asyncio.CancelledError):
            on_ready()
            await Server(keyring, raise_descriptor_limit()).accept(listener)

    asyncio.run(main())
