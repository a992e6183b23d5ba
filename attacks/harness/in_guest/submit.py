"""submit.py HEX sends the module one request and its payload, and prints the status and both."""

import ctypes
import struct
import sys

from internals import function  # type: ignore[import-not-found]

import regkey
from regkey._native import ffi

PAYLOAD_ADDRESS, REQUEST_SIZE = 32, 48

vault, packed = regkey.Vault.open(backend="kernel"), bytes.fromhex(sys.argv[1])
request = ctypes.create_string_buffer(packed, len(packed))
struct.pack_into("<Q", request, PAYLOAD_ADDRESS, ctypes.addressof(request) + REQUEST_SIZE)
handle = ctypes.c_void_p(int(ffi.cast("uintptr_t", vault._handle)))
print(function("rk_submit")(handle, request), request.raw.hex())
