"""Secrets for a search that is built once and run often: as bytes and in hex, in either order."""

from collections.abc import Iterable

from attacks.harness.secrets import Secret
from regkey.forensics.search.forms import Pattern, byte_forms


def patterns(secrets: Iterable[Secret]) -> list[Pattern]:
    return [pattern for secret in secrets for pattern in byte_forms(*secret)]
