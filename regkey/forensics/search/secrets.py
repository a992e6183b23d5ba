"""The records that say what a search looks for."""

from dataclasses import dataclass
from enum import Enum, auto


class Role(Enum):
    """What a secret is to its key."""

    __module__ = "regkey.forensics"

    KEY = auto()  # the key, or a value that follows from it alone
    NONCE = auto()  # a value of one signature
    VALUE = auto()  # a value that the caller named


@dataclass(frozen=True)
class Form:
    """One way to write a secret in memory. `text` is for people, and code reads the other fields."""

    __module__ = "regkey.forensics"

    text: str
    is_text: bool = False  # characters, such as hex, base64 or decimal

    def __str__(self) -> str:
        return self.text


BIG_ENDIAN, LITTLE_ENDIAN = Form("big-endian"), Form("little-endian")
HEX, UPPER_CASE_HEX = Form("hex", is_text=True), Form("upper-case hex", is_text=True)
LITTLE_ENDIAN_HEX, BASE64 = Form("little-endian hex", is_text=True), Form("base64", is_text=True)
