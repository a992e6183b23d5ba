"""Enough of DER to assemble the key files that OpenSSL's commands do not write."""

import base64


def item(tag, *parts):
    body = b"".join(parts)
    if len(body) < 128:
        return bytes([tag, len(body)]) + body
    length = len(body).to_bytes((len(body).bit_length() + 7) // 8)
    return bytes([tag, 128 + len(length)]) + length + body


def sequence(*parts):
    return item(0x30, *parts)


def integer(value):
    return item(2, value.to_bytes(value.bit_length() // 8 + 1))


def octets(data):
    return item(4, data)


def oid(dotted):
    first, second, *rest = map(int, dotted.split("."))
    return item(6, *map(base_128, (40 * first + second, *rest)))


def base_128(number, more=0):
    return (base_128(number >> 7, 128) if number >> 7 else b"") + bytes([number & 127 | more])


def members(der):
    """The content of an item, cut into the items that it holds."""
    rest, found = split(der)[1], []
    while rest:
        header, body = split(rest)
        found.append(header + body)
        rest = rest[len(found[-1]) :]
    return found


def split(der):
    header = 2 + (der[1] - 128 if der[1] >= 128 else 0)
    return der[:header], der[header : header + (int.from_bytes(der[2:header]) or der[1])]


def pem(label, der):
    return f"-----BEGIN {label}-----\n{base64.encodebytes(der).decode()}-----END {label}-----\n"
