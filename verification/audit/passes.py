"""Runs Ed25519 on the shipped driver and core, and stands between them at every step."""

import ctypes
from collections.abc import Callable, Mapping

from csrc.core.abi import PASS_IO_SIZE

from ..model.model import Master
from ..model.model_25519 import Key
from .driver import EC_OPERANDS, HEAD, Operation, Request, Status
from .internals import function
from .steps import CORE, Platform, platform_with

# Is called before each step, with that step's number.
Meddler = Callable[[int], object]


class Passing:
    """A backend of its own, with one key. `io` is the driver's memory, and `message` the caller's.

    `instead` maps the address of a routine to that of one that runs in its place.
    """

    def __init__(self, key: Key, master: Master, instead: Mapping[int, int] = {}) -> None:
        self.io, self.message = (ctypes.c_uint8 * PASS_IO_SIZE)(), bytearray()
        self.latch, self.steps, self.longest_read = (ctypes.c_uint32 * 2)(), 0, 0
        self.repeats = 1  # of each step, as if NMIs had come just before its end
        self._master, self._instead = master, instead
        self._request = Request(Operation.SIGN_SEALED, master.check, key.wrap(master))
        self._meddle: Meddler = int
        self._platform: Platform = platform_with(
            master.check,
            self.latch,
            random=lambda seed, _: bool(ctypes.memset(seed, 7, 32)),
            run=self._run,
            new_work=lambda size: ctypes.memset(self.io, 0, size),
            free_work=lambda *_: None,
            read=self._read,
        )

    @property
    def is_latched(self) -> bool:
        return bool(self.latch[0])

    def sign(self, message: bytes, meddle: Meddler = int) -> tuple[Status, bytes]:
        """With the latch open. The signature is zeros unless it was released."""
        self.message, self._meddle, self.steps, self.latch[0] = bytearray(message), meddle, 0, 0
        request = self._request
        sizes = EC_OPERANDS.size, len(message), 0, 0
        head = HEAD.pack(request.operation, request.check, request.key.header, *sizes)
        payload = ctypes.create_string_buffer(request.pack()[HEAD.size :])
        copy = (ctypes.c_char * len(message)).from_buffer(self.message)
        status = function("rk_driver_serve")(ctypes.byref(self._platform), head, payload, copy)
        reply = Request.unpack(head + payload.raw)
        return Status(status), reply.r + reply.s

    def _run(self, platform: int, routine: int, io: int) -> int:
        self._meddle(self.steps)
        self.steps += 1
        step = CORE(self._instead.get(routine, routine))
        *_, verdict = (int(step(io, self._master.key)) for _ in range(self.repeats))
        return verdict

    def _read(self, request: int, offset: int, to: int, size: int) -> int:
        self.longest_read = max(self.longest_read, size)
        ctypes.memmove(to, bytes(self.message[offset : offset + size]), size)
        return Status.OK
