"""Reads the public key of a search. A file of 32 bytes in hex does not say which kind it holds."""

import fcntl
import os
import re
from base64 import b64decode
from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from .._errors import Error
from .._files import reading
from .._native import FilePath, c_path, checked, ffi, lib
from .._public_key import PublicKey, load_public_key

MAX_DER = 1 << 16
MAX_FILE = 1 << 20
HEX_KEY = re.compile(r"\s*(?:#.*\n\s*)*([0-9a-fA-F]{64})\s*(?:#.*\n\s*)*")

# For each kind of key that is 32 bytes, what precedes those in its SubjectPublicKeyInfo.
HEADERS = {
    "bip340": bytes.fromhex("3036301006072a8648ce3d020106052b8104000a03220002"),
    "ed25519": bytes.fromhex("302a300506032b6570032100"),
    "x25519": bytes.fromhex("302a300506032b656e032100"),
}


def read_public_key(key: PublicKey | FilePath, algorithm: str | None) -> bytes | dict[str, bytes]:
    """The key's SubjectPublicKeyInfo. For hex, that of each kind that `algorithm` allows."""
    if isinstance(key, PublicKey):
        return der_of(key)
    path = os.fsdecode(c_path(key))
    with reading(path) as file:
        content, can_reopen = file.read(MAX_FILE + 1), path != "-" and file.seekable()
        if can_reopen:
            file.seek(-len(content), os.SEEK_CUR)  # a name such as /dev/stdin shares its position
    is_wide = content.startswith((BOM_UTF16_BE, BOM_UTF16_LE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if (digits := HEX_KEY.fullmatch(text + "\n")) and algorithm in (None, *HEADERS):
        kinds = [algorithm] if algorithm else HEADERS
        return {kind: HEADERS[kind] + bytes.fromhex(digits[1]) for kind in kinds}
    return load(path, algorithm) if can_reopen else load_again(path, content, algorithm)


def der_of(key: PublicKey) -> bytes:
    return b64decode(key.to_pem().split(b"-----")[2])


def load(path: str, algorithm: str | None) -> bytes:
    if algorithm is not None:
        return der_of(load_public_key(path, algorithm=algorithm))
    der = ffi.new("uint8_t[]", MAX_DER)
    return bytes(ffi.buffer(der, checked(lib.rk_public_key_load_any(c_path(path), der, len(der)))))


def load_again(path: str, content: bytes, algorithm: str | None) -> bytes:
    """The library's reader takes only a path, so what came from a pipe goes into a new one."""
    if len(content) > MAX_FILE:
        raise Error(f"{path} is too big to be a public key.")
    reader, writer = os.pipe()
    stand_in = f"/dev/fd/{reader}"
    try:
        with os.fdopen(writer, "wb") as pipe:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, len(content))
            pipe.write(content)
        return load(stand_in, algorithm)
    except Error as error:
        raise type(error)(str(error).replace(stand_in, path)) from None
    finally:
        os.close(reader)
