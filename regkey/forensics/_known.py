"""Searches for secrets that the caller has: a plain key file, or any values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from .._errors import Error
from .._values import FilePath
from .dumps.chunks import Dump
from .keys import registry
from .search import damaged, shields
from .search.exact import Search
from .search.findings import Findings
from .search.forms import Pattern, Role
from .search.patterns import patterns_of
from .search.secrets import Secret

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

NAMED = "It is a value that the caller named."


def find_secrets(
    dump: Dump, secrets: Mapping[str, bytes], *, decay: float | None = None
) -> Findings:
    """Find about 64 bits in a row of each named value, in any form, or a decayed copy."""
    if not secrets:
        raise Error("there is no secret to search for.")
    named = (Secret(name, value, NAMED, Role.VALUE) for name, value in secrets.items())
    search = search_of(patterns_of(named), decay)
    return described(search(dump), (*FORMS, "AES key schedules"), MISSED)


def find_key(
    dump: Dump,
    path: FilePath,
    *,
    passphrase_file: FilePath | None = None,
    decay: float | None = None,
) -> Findings:
    """Find about 64 bits in a row of any secret of the private key in a plain key file."""
    key = registry.load(path, passphrase_file)
    return search_for_key(search_of(patterns_of(key.secrets()), decay), dump)


def search_of(patterns: Iterable[Pattern], decay: float | None) -> Callable[[Dump], Findings]:
    return Search(patterns).run if decay is None else damaged.DamageSearch(patterns, decay).run


def search_for_key(search: Callable[[Dump], Findings], dump: Dump) -> Findings:
    forms = (*FORMS, "Montgomery form, also in limbs", shields.FORM)
    return described(shields.past_shields(search, dump), forms, (*MISSED, shields.MISSED))


def described(findings: Findings, forms: Iterable[str], missed: Iterable[str]) -> Findings:
    return replace(findings, forms=(*findings.forms, *forms), missed=(*missed, *findings.missed))
