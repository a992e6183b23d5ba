"""Sends the driver requests whose every field the caller chooses. Mirrors csrc/driver/request.h."""

import ctypes
import struct
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import regkey
from regkey._native import ffi

from .core import LIBRARY
from .model import Blob

Operation = IntEnum("Operation", "GENERATE IMPORT CHECK_KEY SIGN_SEALED NEW_K1 SIGN_SPLIT")
Status = IntEnum(
    "Status",
    "OK BAD_REQUEST BAD_HEADER BAD_TAG BAD_SCALAR OTHER_VAULT NO_MASTER NO_RANDOMNESS TRY_AGAIN",
    start=0,
)

LAYOUT = struct.Struct("<I16s" + "4s64s48s" * 2 + "32s" * 4)
NO_BLOB = Blob(bytes(4), bytes(64), bytes(48))


@dataclass(frozen=True)
class Request:
    operation: int
    check: bytes = bytes(16)
    key: Blob = NO_BLOB
    k1: Blob = NO_BLOB
    scalar: bytes = bytes(32)
    digest: bytes = bytes(32)
    r: bytes = bytes(32)
    s: bytes = bytes(32)

    def pack(self) -> bytes:
        blobs = (part for b in (self.key, self.k1) for part in (b.header, b.point, b.wrapped))
        numbers = self.scalar, self.digest, self.r, self.s
        return LAYOUT.pack(self.operation, self.check, *blobs, *numbers)

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        operation, check, *rest = LAYOUT.unpack(packed)
        return cls(operation, check, Blob(*rest[:3]), Blob(*rest[3:6]), *rest[6:])


def labelled(header: bytes, blob: Blob = NO_BLOB) -> Blob:
    return replace(blob, header=header)


def submit(vault: regkey.Vault, request: Request) -> tuple[Status, Request]:
    """The status and the reply. The library fills in the vault's check value."""
    buffer = ctypes.create_string_buffer(request.pack(), LAYOUT.size)
    handle = ctypes.c_void_p(int(ffi.cast("uintptr_t", vault._handle)))
    return Status(ctypes.CDLL(str(LIBRARY)).rk_submit(handle, buffer)), Request.unpack(buffer.raw)
