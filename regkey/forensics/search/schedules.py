"""The key schedule of a known AES key, as forms of that key."""

from collections.abc import Iterator
from itertools import product

from ..._values import Handle
from .._cffi import ffi, lib
from .forms import Form, Pattern


def form_of(form: Handle) -> Form:
    purpose = "decryption " * form.inverse
    details = ", last round first" * form.backwards + ", little-endian words" * form.swapped
    return Form(f"AES {purpose}schedule{details}")


def schedule_forms(secret: str, key: bytes) -> Iterator[Pattern]:
    """If it has the size of an AES key: the rest of its schedule, whose rounds are hits alone."""
    for swapped, inverse in product((False, True), repeat=2) if len(key) in (16, 24, 32) else ():
        form = ffi.new("struct schedule_form *", (len(key), inverse, swapped, inverse))[0]
        schedule = ffi.new("uint8_t[]", lib.SCHEDULE_MAX)
        whole = bytes(ffi.buffer(schedule, lib.schedule_write(key, form, schedule)))
        yield Pattern(secret, form_of(form), whole[:-16] if inverse else whole[len(key) :])
