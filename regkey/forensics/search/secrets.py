"""The records that say what a search looks for."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Role(Enum):
    """What a secret is to its key."""

    __module__ = "regkey.forensics"

    KEY = auto()  # the key, or a value that follows from it alone
    NONCE = auto()  # a value of one signature
    VALUE = auto()  # a value that the caller named


@dataclass(frozen=True)
class Secret:
    """A value that must not be in memory. The forms that it is sought in follow from what it is.

    An `int` is a number. `bytes` are a string, which a library may also take for a little-endian
    number. Either is sought in Montgomery form too if it has a `modulus`.
    """

    name: str
    value: int | bytes = field(repr=False)
    gives_away: str  # a sentence on what its finder gains
    role: Role = Role.KEY
    modulus: int = field(default=0, repr=False)
    size: int = 0  # the bytes of a number that is not as wide as its modulus


@dataclass(frozen=True)
class Form:
    """One way to write a secret in memory. Its `text` is for people, and is not to be parsed."""

    __module__ = "regkey.forensics"

    text: str
    is_text: bool = False  # characters, such as hex, base64 or decimal

    def __str__(self) -> str:
        return self.text


BIG_ENDIAN, LITTLE_ENDIAN = Form("big-endian"), Form("little-endian")
HEX, UPPER_CASE_HEX = Form("hex", is_text=True), Form("upper-case hex", is_text=True)
LITTLE_ENDIAN_HEX, BASE64 = Form("little-endian hex", is_text=True), Form("base64", is_text=True)
MONTGOMERY_BIG_ENDIAN = Form("Montgomery, big-endian")
MONTGOMERY_LITTLE_ENDIAN = Form("Montgomery, little-endian")

THE_KEY = "It is the private key, or gives it with the public key alone."
