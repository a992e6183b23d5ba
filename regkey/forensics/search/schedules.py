"""AES key schedules: those of a key that you have, and those of any key."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from ..._values import Handle
from .._cffi import ffi, lib
from ..dumps.chunks import Dump
from ..dumps.reading import overlapping
from ..recover.repair.aes import repair_schedules
from ..recover.repair.budget import Progress
from .findings import Findings, Hit, Listing, counted
from .forms import Pattern
from .secrets import Form

AT_ONCE = 256
FORMS = (
    "whole schedules of AES-128, AES-192 and AES-256 at any alignment, to encrypt or to decrypt, "
    "with rounds in either order and bytes in either order within a word",
)
MISSED = ("a schedule that is damaged, bitsliced or in another basis", "a key with no schedule")


@dataclass(frozen=True)
class ScheduleHit(Hit):
    __module__ = "regkey.forensics"

    key: bytes = field(repr=False)


def name_of(form: Handle) -> str:
    purpose = "decryption " * form.inverse
    details = ", last round first" * form.backwards + ", little-endian words" * form.swapped
    return f"AES {purpose}schedule{details}"


def schedule_forms(secret: str, key: bytes) -> Iterator[Pattern]:
    """If it has the size of an AES key: the rest of its schedule, whose rounds are hits alone."""
    for swapped, inverse in product((False, True), repeat=2) if len(key) in (16, 24, 32) else ():
        form = ffi.new("struct schedule_form *", (len(key), inverse, swapped, inverse))[0]
        schedule = ffi.new("uint8_t[]", lib.SCHEDULE_MAX)
        whole = bytes(ffi.buffer(schedule, lib.schedule_write(key, form, schedule)))
        yield Pattern(secret, name_of(form), whole[:-16] if inverse else whole[len(key) :])


def find_aes_keys(
    dump: Dump, *, decay: float | None = None, effort: float = 1, progress: Progress | None = None
) -> Findings:
    """Find every AES key whose schedule is whole, or can be repaired. Each hit has its `key`."""
    if decay is not None:
        return repair_schedules(dump, decay, effort, progress)
    findings, listing = Findings(forms=FORMS, missed=MISSED), Listing()
    schedules = ffi.new("struct schedule[]", AT_ONCE)
    for chunk in overlapping(counted(dump, findings), lib.SCHEDULE_MAX):
        position, size = ffi.new("size_t *"), len(chunk.data)
        while position[0] < size:
            count = lib.schedules_find(chunk.data, size, position, schedules, AT_ONCE)
            for found in schedules[0:count]:
                key = bytes(found.key)[: found.form.key_size]
                place = chunk.address + found.offset, found.size
                names = f"AES-{8 * len(key)} key", Form(name_of(found.form))
                hit = ScheduleHit.within(chunk.place, *place, *names, key=key)
                listing.add((chunk.region, place), hit)
    listing.write_to(findings)
    return findings
