"""What follows from a text that serves as a key: of HMAC in PBKDF2 and scrypt, or of a cipher."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..search.forms import Pattern
from ..search.pads import HashedKey, HashStates
from ..search.prose import only_whole, spellings
from ..search.schedules import RoundKeys
from ..search.secrets import Secret, Structured
from .symmetric import derived

MIXED = HashedKey, HashStates, RoundKeys  # these look random, whatever the text


@dataclass(frozen=True)
class Derived(Structured):
    """One value that follows from a text, for each of the text's normal forms."""

    values: list[Structured] = field(repr=False)

    def forms(self, secret: str) -> Iterator[Pattern]:
        """A form that does not mix the text counts only whole: a part may be a public prefix."""
        for value in self.values:
            forms = value.forms(secret)
            yield from forms if isinstance(value, MIXED) else only_whole(forms)


def as_key(text: str) -> Iterator[Secret]:
    secrets: dict[str, Secret] = {}
    values: dict[str, list[Structured]] = {}
    for spelling in spellings(text).values():
        for secret in derived(spelling.encode()):
            if isinstance(secret.value, Structured):
                secrets.setdefault(secret.name, secret)
                values.setdefault(secret.name, []).append(secret.value)
    return (replace(secret, value=Derived(values[name])) for name, secret in secrets.items())
