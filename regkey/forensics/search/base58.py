"""Finds bytes within the number that a word of Base58 stands for, whatever surrounds them there."""

from collections.abc import Iterator, Sequence
from math import log

from ..._values import Handle
from .._arrays import uninitialized
from .._cffi import ffi, lib
from ..dumps.chunks import Chunk
from .alphabets import Base58Payload
from .forms import Form
from .matchers import ByteMatcher, Match, hit_of

WORDS_PER_CALL = 1024
ENCODINGS = {1: "", 2: ", UTF-16", 4: ", UCS-4"}  # by the bytes of a character
LONGEST = 176  # characters of a word, and one on each side


class Base58Matcher(ByteMatcher):
    def __init__(self, patterns: Sequence[Base58Payload]) -> None:
        super().__init__(patterns)
        self.reach = LONGEST * max(ENCODINGS)
        self._digits = int(min(self._sizes) * log(256, 58))

    def matches(self, chunk: Chunk, shortest: Handle) -> Iterator[Match]:
        words = uninitialized("struct base58_word[]", WORDS_PER_CALL)
        record = ffi.sizeof("struct base58_word")
        for width, encoding in ENCODINGS.items():
            where = chunk.data, len(chunk.data), width, self._digits, ffi.new("size_t *")
            while count := lib.base58_words(*where, words, WORDS_PER_CALL):
                for run in self._runs(ffi.cast("uint8_t *", words), count * record, shortest):
                    pattern, word = self._patterns[run.pattern], words[run.offset // record]
                    form = Form(f"{pattern.form}{encoding}", is_text=True)
                    address, whole = chunk.address + word.offset, run.size == len(pattern.data)
                    hit = hit_of(pattern, chunk, address, word.size, form, whole)
                    yield Match(hit, run.pattern, run.size, address)
