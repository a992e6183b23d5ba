"""submit.py HEX sends the module one request, and prints its status and the reply."""

import ctypes
import sys

import regkey
from regkey._native import ffi

vault, packed = regkey.Vault.open(backend="kernel"), bytes.fromhex(sys.argv[1])
request = ctypes.create_string_buffer(packed, len(packed))
handle = ctypes.c_void_p(int(ffi.cast("uintptr_t", vault._handle)))
print(ctypes.CDLL("libregkey.so").rk_submit(handle, request), request.raw.hex())
