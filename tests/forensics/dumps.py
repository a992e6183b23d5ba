"""Writers of each dump format, from its description and not from our readers."""

import struct
import zlib

from cramjam import snappy


def header(magic, version, address, size):
    return struct.pack("<IIQQQ", magic, version, address, address + size - 1, 0)


def lime(ranges):
    return b"".join(header(0x4C694D45, 1, at, len(data)) + data for at, data in ranges.items())


def lime_compressed(ranges):
    compressor = zlib.compressobj(wbits=11)
    return compressor.compress(lime(ranges)) + compressor.flush()


def avml(ranges):
    def block(address, data):
        frames = bytes(snappy.compress(data))
        return header(0x4C4D5641, 2, address, len(data)) + frames + struct.pack("<Q", len(frames))

    return b"".join(block(*item) for item in ranges.items())


def old_avml(ranges):
    return header(0x4C4D5641, 2, 0, 4096) + avml(ranges)


def elf(ranges, *, notes=b"notes...", physical=False, left_out=0, count=None):
    offset = 64 + 56 * (len(ranges) + 1)
    table = struct.pack("<II6Q", 4, 0, offset, 0, 0, len(notes), 0, 0)
    offset += len(notes)
    for at, data in ranges.items():
        addresses = (at + 2**63, at) if physical else (at, 0)
        table += struct.pack("<II6Q", 1, 6, offset, *addresses, len(data), len(data) + left_out, 1)
        offset += len(data)
    fields = 4, 62, 1, 0, 64, 0, 0, 64, 56, count or len(ranges) + 1, 0, 0, 0
    start = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHI3QI6H", *fields)
    return start + table + notes + b"".join(ranges.values())
