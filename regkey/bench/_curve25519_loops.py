"""Ed25519 and X25519 in other C libraries, each loaded only if the machine has it."""

import ctypes
import ctypes.util
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ._cffi import ffi, lib
from ._loops import MESSAGE, Loop, loop_of


def address_of(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def loop_with(sign: int, is_sodium: bool, pair: bytes) -> Loop:
    arguments = ffi.cast("void *", sign), is_sodium, pair, MESSAGE, len(MESSAGE)
    return loop_of(
        lambda count, out: lib.ed25519_loop(*arguments, count, out),
        lambda: "a peer failed to sign with Ed25519.",
    )


def libsodium_loop(pair: bytes) -> Loop | None:
    """`pair` is the private key, and then the public one."""
    if not (name := ctypes.util.find_library("sodium")):
        return None
    (library := ctypes.CDLL(name)).sodium_init()
    return loop_with(address_of(library, "crypto_sign_ed25519_detached"), True, pair)


def aws_lc_loop(pair: bytes) -> Loop | None:
    sign = function_in_awscrt("ED25519_sign")
    return loop_with(sign, False, pair) if sign else None


def aws_lc_exchange_loop(private: bytes, peer: bytes) -> Loop | None:
    if not (exchange := function_in_awscrt("X25519")):
        return None
    return loop_of(
        lambda count, out: lib.x25519_loop(ffi.cast("void *", exchange), private, peer, count, out),
        lambda: "AWS-LC failed to derive a secret with X25519.",
    )


@cache
def function_in_awscrt(name: str) -> int | None:
    """The address of a function of AWS-LC, which awscrt offers only in its table of symbols."""
    if not (module := find_spec("_awscrt")) or not module.origin:
        return None
    with Path(module.origin).open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        if not isinstance(table, SymbolTableSection):
            return None
        entry, function = map(table.get_symbol_by_name, ("PyInit__awscrt", name))
    if not (entry and function):
        return None
    distance: int = function[0]["st_value"] - entry[0]["st_value"]
    return address_of(ctypes.CDLL(module.origin), "PyInit__awscrt") + distance
