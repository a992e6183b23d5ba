"""Searches for secrets that the caller has: a plain key file, or any values."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha512, shake_256

from ..._errors import Error
from ..._families import FAMILIES
from ..._values import FilePath
from ..dumps.chunks import Chunk, Dump
from ..keys.plain import PlainKey
from . import damaged, shields
from .exact import Search
from .findings import Findings
from .forms import (
    Pattern,
    byte_forms,
    file_forms,
    library_forms,
    montgomery_forms,
    montgomery_limbs,
    number_forms,
    word_forms,
)
from .schedules import schedule_forms
from .secrets import Role

LONGEST_NUMBER = 2048  # bytes. A longer secret is searched for only as bytes, hex and base64.

FORMS = (
    "any 64 bits in a row, at any alignment, as bytes in either order",
    "limbs of 4 to 64 bits or of 1 to 19 decimal digits, in words of 1 to 8 bytes or in doubles, "
    "in either order of words and of bytes, shifted or tagged",
    "hex, base64, decimal and lists of bytes, with any separators or escapes, also in UTF-16 "
    "and UCS-4",
)
MISSED = (
    "fewer than 64 bits in a row, or a run too regular to be told from chance",
    "limbs that are signed, unreduced, of unequal widths other than 26 and 25, or not side by side",
    "a copy that is masked, split, compressed or encrypted",
    "whatever the dump does not hold, such as swap",
)

# Our name for each secret of an RSA key, and libcrypto's.
RSA_SECRETS = {
    "d": "d",
    "p": "rsa-factor1",
    "q": "rsa-factor2",
    "d mod (p - 1)": "rsa-exponent1",
    "d mod (q - 1)": "rsa-exponent2",
    "1/q mod p": "rsa-coefficient1",
} | {f"prime {number}": f"rsa-factor{number}" for number in range(3, 11)}

# The field's prime and the group's order, from RFC 7748.
CURVE25519 = 2**255 - 19, 2**252 + 0x14DEF9DEA2F79CD65812631A5CF5D3ED
CURVE448 = 2**448 - 2**224 - 1, 2**446 - 0x8335DC163BB124B65129C96FDE933D8D723A70AADC873D6D54A7BB0D
RAW_CURVES = {"ED25519": CURVE25519, "X25519": CURVE25519, "ED448": CURVE448, "X448": CURVE448}


def find_secrets(
    dump: Dump, secrets: Mapping[str, bytes], *, decay: float | None = None
) -> Findings:
    """Find about 64 bits in a row of each named value, in any form, or a decayed copy."""
    if not secrets:
        raise Error("there is no secret to search for.")
    search = search_of((form for item in secrets.items() for form in value_patterns(*item)), decay)
    return described(search(dump), (*FORMS, "AES key schedules"), MISSED)


def find_key(
    dump: Dump,
    path: FilePath,
    *,
    passphrase_file: FilePath | None = None,
    decay: float | None = None,
) -> Findings:
    """The same for the private key in a plain key file."""
    return search_for_key(search_of(key_patterns(path, passphrase_file), decay), dump)


def search_of(patterns: Iterable[Pattern], decay: float | None) -> Callable[[Dump], Findings]:
    return Search(patterns).run if decay is None else damaged.DamageSearch(patterns, decay).run


def search_for_key(search: Callable[[Dump], Findings], dump: Dump) -> Findings:
    forms = (*FORMS, "Montgomery form, also in limbs", shields.FORM)
    return described(shields.past_shields(search, dump), forms, (*MISSED, shields.MISSED))


def described(findings: Findings, forms: Iterable[str], missed: Iterable[str]) -> Findings:
    return replace(findings, forms=(*findings.forms, *forms), missed=(*missed, *findings.missed))


def key_patterns(path: FilePath, passphrase_file: FilePath | None = None) -> Iterator[Pattern]:
    key = PlainKey(path, passphrase_file)
    # A plain key names no algorithm, so each family's reader has a try, and then the others.
    readers: list[Callable[[PlainKey], Iterator[Pattern]]]
    readers = [globals()[family.secrets] for family in FAMILIES.values()]
    for reader in dict.fromkeys([*readers, raw_secrets, dsa_secrets]):
        if patterns := list(reader(key)):
            yield from (replace(each, role=Role.KEY) for each in patterns)
            return
    raise unsupported(key)


def unsupported(key: PlainKey) -> Error:
    return Error(f"a key of the type {key.type} cannot be searched for.")


def ec_secrets(key: PlainKey) -> Iterator[Pattern]:
    if order := key.integer("order"):
        d = key.integer("priv")
        for name, value in ("d", d), ("n - d", -d % order):  # either gives the other
            yield from scalar_patterns(name, value, order)


def rsa_secrets(key: PlainKey) -> Iterator[Pattern]:
    for name, parameter in RSA_SECRETS.items():
        if number := key.number(parameter):
            yield from searchable(name, number)


def dsa_secrets(key: PlainKey) -> Iterator[Pattern]:
    """Or Diffie-Hellman's, whose x may be far shorter than its group's order."""
    if x := key.number("priv"):
        yield from searchable("x", x)
        yield from montgomery_patterns("x", int.from_bytes(x), key.integer("q") or key.integer("p"))


def raw_secrets(key: PlainKey) -> Iterator[Pattern]:
    """The keys of RFC 8032 and RFC 7748, which are strings of bytes."""
    if key.type not in RAW_CURVES:
        return
    (prime, order), seed = RAW_CURVES[key.type], key.octets("priv")
    bits, size, signs = prime.bit_length(), len(seed), key.type.startswith("ED")
    expanded = seed
    if signs:
        expanded = sha512(seed).digest() if size == 32 else shake_256(seed).digest(2 * size)
        yield from string_patterns("seed", seed)
        yield from string_patterns("prefix", expanded[size:])
    unclamped = int.from_bytes(expanded[:size], "little")
    scalar = unclamped % (1 << bits) & -(8 if size == 32 else 4) | 1 << bits - 1
    yield from string_patterns("scalar", scalar.to_bytes(size, "little"))
    if unclamped != scalar:
        yield from string_patterns("scalar", expanded[:size])
    reduced = scalar % order
    yield from string_patterns("reduced scalar", reduced.to_bytes(size, "little"))
    yield from montgomery_patterns("reduced scalar", reduced, order)


def scalar_patterns(name: str, value: int, order: int) -> list[Pattern]:
    size = (order.bit_length() + 7) // 8
    patterns = list(searchable(name, value.to_bytes(size)))
    # A number close to n begins as n does, and n is in every program that knows the curve.
    if abs(order - value) < order >> 40:
        public = [Chunk(0, b"-".join(form.data for form in searchable("n", order.to_bytes(size))))]
        plain = [pattern for pattern in patterns if type(pattern) is Pattern]
        apart = {p.form for p in plain} - {hit.form for hit in Search(plain).run(public).hits}
        patterns = [replace(p, only_whole=p not in plain or p.form not in apart) for p in patterns]
    return [*patterns, *montgomery_patterns(name, value, order)]


def montgomery_patterns(name: str, value: int, modulus: int) -> Iterator[Pattern]:
    yield from montgomery_forms(name, value, modulus)
    yield from montgomery_limbs(name, value, modulus)


def searchable(name: str, number: bytes) -> Iterator[Pattern]:
    """A big-endian number in every form."""
    check_telling(name, number)
    yield from byte_forms(name, number)
    yield from library_forms(name, number)


def string_patterns(name: str, value: bytes) -> Iterator[Pattern]:
    """Bytes that stand for a little-endian number, and that a library may take for either kind."""
    yield from searchable(name, value)
    yield from word_forms(name, value[::-1]) if len(value) % 8 else ()
    yield from number_forms(name, int.from_bytes(value, "little"))


def value_patterns(name: str, value: bytes) -> Iterator[Pattern]:
    if len(value) <= LONGEST_NUMBER:
        yield from string_patterns(name, value)
        yield from schedule_forms(name, value)
    else:
        check_telling(name, value)
        yield from byte_forms(name, value)
        yield from file_forms(name, value)


def check_telling(name: str, value: bytes) -> None:
    """The control: a search that misses the value itself would call every dump clean."""
    if not Search([Pattern(name, "big-endian", value)]).run([Chunk(0, value)]).hits:
        raise Error(f"{name} is too short or too regular to be told from ordinary memory.")
