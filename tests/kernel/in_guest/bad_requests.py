"""Sends /dev/regkey bad requests, and prints the errno of each as JSON. Mirrors csrc/kmod/abi.h.

python3 bad_requests.py named | random COUNT
"""

import base64
import ctypes
import errno
import json
import mmap
import os
import random
import struct
import sys
from collections import Counter
from pathlib import Path

REQUEST_SIZE, STATUS_SIZE, UNLOCK_SIZE = 48, 88, 48
PAYLOAD_SIZE = 612  # it follows the request here
K1, SCALAR, SIZES = slice(208, 372), slice(372, 420), slice(24, 48)
WRITE, READ = 1, 2
SIGN_SEALED, NEW_K1, SIGN_SPLIT = 4, 5, 6

libc = ctypes.CDLL(None, use_errno=True)
libc.ioctl.argtypes = ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p
device = os.open("/dev/regkey", os.O_RDWR)


def command(direction: int, number: int, size: int) -> int:
    return direction << 30 | size << 16 | ord("r") << 8 | number


LOCK = command(0, 0xC3, 0)
STATUS, UNLOCK = command(READ, 0xC1, STATUS_SIZE), command(WRITE, 0xC2, UNLOCK_SIZE)
REQUEST = command(READ | WRITE, 0xC4, REQUEST_SIZE)

# Two pages: one for arguments, and behind it one that may not be touched.
memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
ARGUMENT = ctypes.addressof(ctypes.c_char.from_buffer(memory))
EDGE = ARGUMENT + mmap.PAGESIZE
libc.mprotect(ctypes.c_void_p(EDGE), mmap.PAGESIZE, 0)
BAD_POINTERS = {"null": 0, "kernel": 0xFFFFFFFF81000000, "wild": 1 << 62, "cut short": EDGE - 8}


def send(number: int, body: bytes = b"", pointer: int = ARGUMENT) -> str:
    memory[: len(body)] = body
    return "OK" if libc.ioctl(device, number, pointer) >= 0 else errno.errorcode[ctypes.get_errno()]


def good_request(operation: int, mode: str, k1: bytes = bytes(164)) -> bytes:
    der = base64.b64decode("".join(Path(f"{mode}.pem").read_text().splitlines()[1:-1]))
    check, key = der[8:24], struct.pack("4s96s64s", der[26:30], der[32:96], der[98:146])
    numbers = bytes(range(1, 145)) * 2
    request = struct.pack("<I", operation) + check + key[:4] + bytes(24) + key[4:] + k1 + numbers
    return with_message(request, 0, 0)


def with_message(request: bytes, size: int, address: int) -> bytes:
    sizes = struct.pack("<IIQQ", PAYLOAD_SIZE, size, ARGUMENT + REQUEST_SIZE, address)
    return request[: SIZES.start] + sizes + request[SIZES.stop :]


def with_payload(request: bytes, size: int, address: int) -> bytes:
    return (
        request[: SIZES.start] + struct.pack("<IIQQ", size, 0, address, 0) + request[SIZES.stop :]
    )


def named() -> dict[str, str]:
    good = good_request(SIGN_SEALED, "sealed")
    answers = {
        "good": send(REQUEST, good),
        "unknown ioctl": send(command(0, 0xCF, 0)),
        "too small": send(command(READ | WRITE, 0xC4, REQUEST_SIZE - 1), good),
        "too large": send(command(READ | WRITE, 0xC4, REQUEST_SIZE + 1), good),
        "unknown operation": send(REQUEST, b"\x63" + good[1:]),
        "other vault": send(REQUEST, good[:4] + bytes(16) + good[20:]),
        "sealed key as split": send(REQUEST, good_request(SIGN_SPLIT, "sealed")),
        "unlock with a wrong key": send(UNLOCK, bytes(range(32)) + good[4:20]),
    }
    answers["message, too long"] = send(REQUEST, with_message(good, 2**32 - 1, ARGUMENT))
    for why, size in ("empty", 0), ("too short", PAYLOAD_SIZE - 1), ("too long", 2**32 - 1):
        answers[f"payload, {why}"] = send(REQUEST, with_payload(good, size, ARGUMENT))
    for why, at in BAD_POINTERS.items():
        answers[f"payload, {why}"] = send(REQUEST, with_payload(good, PAYLOAD_SIZE, at))
        answers[f"message, {why}"] = send(REQUEST, with_message(good, 32, at))
    for name, number in ("request", REQUEST), ("status", STATUS), ("unlock", UNLOCK):
        answers |= {f"{name}, {why}": send(number, b"", at) for why, at in BAD_POINTERS.items()}
    return answers | {"lock": send(LOCK), "good, after lock": send(REQUEST, good)}


def at_random(count: int) -> Counter[str]:
    """Noise stops at the first check, so most are good requests with a few bytes changed."""
    chance = random.Random(2023)
    send(REQUEST, good_request(NEW_K1, "split"))
    k1 = memory[K1]
    seeds = [good_request(op, mode, k1) for op in range(1, 8) for mode in ("sealed", "split")]

    def changed() -> bytes:
        body = bytearray(chance.choice(seeds))
        for at, value in struct.iter_unpack("<HB", chance.randbytes(3 * chance.randrange(1, 24))):
            body[at % len(body)] = value
        if chance.random() < 0.1:
            body[SCALAR] = chance.choice((bytes(48), b"\xff" * 48))
        if chance.random() < 0.2:
            body[22] = chance.randrange(14)  # the algorithm
        return with_message(bytes(body), chance.choice((0, chance.randrange(5000))), ARGUMENT)

    def one() -> str:
        kind = chance.random()
        if kind < 0.6:
            return send(REQUEST, changed())
        if kind < 0.61:  # seldom, since each has the module hash all of its tables
            return send(UNLOCK, chance.randbytes(UNLOCK_SIZE))
        if kind < 0.8:
            return send(REQUEST, chance.randbytes(REQUEST_SIZE))
        if kind < 0.9:
            return send(chance.choice((REQUEST, STATUS, UNLOCK)), b"", chance.getrandbits(64))
        number = command(
            chance.randrange(4), chance.randrange(0xC0, 0xC8), chance.randrange(1, 1024)
        )
        return send(number, changed())

    return Counter(one() for _ in range(count))


print(json.dumps(named() if sys.argv[1] == "named" else at_random(int(sys.argv[2]))))
