"""The Mimosa paper's validation: a reader that polls the arena, and dumps in mid-operation.

They run on the RTM model, and on a child process: natively in a transaction, where RTM works.
"""

import os
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from attacks.harness.keys import MASTER_PAGE, Keys
from attacks.harness.secrets import Dump
from attacks.harness.signer import Signer
from attacks.harness.trial import Effort, Tally
from csrc.core.abi import IO_SIZE, Verdict
from csrc.core.schemes.rsa.request import ARENA_SIZE
from regkey._native import ffi, lib
from regkey.experiment import Matrix, Process
from regkey.forensics import Chunk
from regkey.forensics.search.exact import Search
from regkey.forensics.search.forms import Pattern

from ..audit.core import LIBRARY
from ..audit.patterns import patterns
from ..audit.steps import IO
from ..model import rsa_model
from . import flawed
from .operation import Operation

PROGRAM = Path(__file__).parents[1] / "audit/in_guest/rsa_signer.py"
BITS = 1024  # the quickest to emulate, and the likeliest to commit on a busy machine
POLLS_IN_A_ROW = 25
POLLING, DUMPING = "polling reader", "dump in mid-operation"
SEALED, PROTECTED, BASELINE = "sealed", "transactional", "no-tsx"
FLAWS = flawed.OPENS_EARLY, flawed.SKIPS_WIPE, flawed.SKIPS_SEAL
CONTROLS = {f"control: {flaw}": flaw for flaw in FLAWS}
MODEL, PROCESS = f"RTM model, rsa-{BITS}", f"simulated backend, rsa-{BITS}"

# What was seen, and whether the operation was under way.
Sighting = tuple[Dump, bool]


def has_rtm() -> bool:
    info = ffi.new("struct rk_rtm_info *")
    return bool(lib.rk_rtm_inspect(b"simulated", info) and info.works)


def judge(sightings: Iterable[Sighting], secrets: Iterable[Pattern]) -> Tally:
    """Stops once the attacker, who has only n, finds a prime."""
    outcome, search, n = Tally(), Search(secrets), rsa_model.key_of(BITS).n
    for dump, inside in sightings:
        outcome.dumps += 1
        outcome.dumps_inside += inside
        outcome.add(search.run(dump))
        if rsa_model.prime_in(dump, n):
            outcome.recovered_from = "a prime of the key"
            break
    return outcome


def at_random_instants(
    operation: Operation, look: Callable[[], Dump], count: int
) -> list[Sighting]:
    """Each look disturbs a copy of the machine. One in twenty comes after the operation."""
    operation.run()
    length, chance = operation.processor.steps, random.Random(2015)
    # The key is opened and wiped in the first and last hundredths, so favour the ends.
    shares = (chance.betavariate(0.4, 0.4) if number % 20 else 1 for number in range(count))
    sightings = []
    operation.start()
    for step in sorted(int(share * length) for share in shares):
        operation.processor.run_to(step)
        with operation.processor.what_if():
            sightings.append((look(), step < length))
    if operation.finish() != Verdict.OK:
        raise AssertionError("the operation that was watched did not succeed")
    chance.shuffle(sightings)
    return sightings


@contextmanager
def modelled(target: str) -> Iterator[Operation]:
    with TemporaryDirectory() as scratch:
        flaw = CONTROLS.get(target)
        library = flawed.build(flaw, BITS, Path(scratch, "flawed")) if flaw else LIBRARY
        yield Operation(rsa_model.key_of(BITS), PROTECTED if flaw else target, library)


def on_the_model(effort: Effort) -> Matrix:
    def watch(look: Callable[[Operation], Dump], operation: Operation) -> Tally:
        sightings = at_random_instants(operation, partial(look, operation), effort.instants)
        outcome = judge(sightings, operation.secrets())
        outcome.complete = True  # an arena that is all zeros is no failed capture
        return outcome

    rows = {target: partial(modelled, target) for target in (PROTECTED, BASELINE, *CONTROLS)}
    looks = {POLLING: Operation.read_arena, DUMPING: Operation.dump}
    return Matrix(MODEL, rows, {name: partial(watch, look) for name, look in looks.items()})


@dataclass(frozen=True)
class Signing:
    signer: Signer
    mode: str
    check: bytes
    secrets: list[Pattern]


@contextmanager
def signing(mode: str) -> Iterator[Signing]:
    key = rsa_model.key_of(BITS)
    with TemporaryDirectory() as scratch:
        master = Keys(directory := Path(scratch)).master
        rsa_model.write_key_file(directory / "rsa.pem", master, key.wrap(master, mode))
        cpu = max(os.sched_getaffinity(0))  # each has its own arena, and the reader watches one
        with Signer(directory, "simulated", "rsa.pem", program=PROGRAM, cpu=cpu) as signer:
            yield Signing(signer.go(), mode, master.check, patterns(key.secrets(master)))


def polls(subject: Signing, count: int) -> Iterator[Sighting]:
    """As another core would read it, without stopping the signer."""
    signer = subject.signer
    arena = int(re.findall(r"Arena (\d+)", signer.victim.output)[0])
    with Path(f"/proc/{signer.pid}/mem").open("rb", buffering=0) as memory:
        for poll in range(count):
            if poll % POLLS_IN_A_ROW == 0:
                signer.sign_on(1)  # on a busy machine it could stand still for all of them
            time.sleep(0.0005)
            if subject.mode == BASELINE:
                yield [Chunk(arena, os.pread(memory.fileno(), ARENA_SIZE, arena), "arena")], False
            else:
                yield work_in_the_heap(subject, memory.fileno())


def work_in_the_heap(subject: Signing, memory: int) -> Sighting:
    """The other modes allocate theirs for each request. It ends with the core's own fields."""
    maps = Path(f"/proc/{subject.signer.pid}/maps").read_text()
    [span] = re.findall(r"(?m)^(\w+)-(\w+) .*\[heap\]$", maps)[-1:]
    start, end = (int(bound, 16) for bound in span)
    heap = os.pread(memory, end - start, start)
    fields = re.escape(subject.check), IO_SIZE - 20, re.escape(rsa_model.header(BITS, subject.mode))
    found = re.search(b"(?s)%s.{%d}%s" % fields, heap)
    io = found.start() if found else 0
    at = max(0, io - IO)
    return [Chunk(start + at, heap[at:io], "work")], bool(found)


def dumps(subject: Signing, count: int) -> Iterator[Sighting]:
    """A step would abort every transaction, so it is stopped wherever it is seen in the library."""
    signer = subject.signer
    assert isinstance(signer.victim, Process)
    for _ in range(count):
        memory = signer.victim.capture(inside="libregkey").memory
        yield [c for c in memory if not isinstance(c, Chunk) or MASTER_PAGE not in c.region], True
        signer.sign_on(1)


def on_a_process(effort: Effort) -> Matrix:
    def watch(look: Callable[[Signing], Iterator[Sighting]], subject: Signing) -> Tally:
        signer = subject.signer
        before, outcome = signer.count(), judge(look(subject), subject.secrets)
        outcome.complete |= look is not looks[DUMPING]  # a poll may come between two requests
        outcome.signatures = sum(signature != b"\0" for signature in signer.signatures(before))
        return outcome

    rows = {mode: partial(signing, mode) for mode in [SEALED, *[PROTECTED] * has_rtm(), BASELINE]}
    looks = {
        POLLING: partial(polls, count=effort.instants),
        DUMPING: partial(dumps, count=min(effort.atomic, 20)),
    }
    return Matrix(PROCESS, rows, {name: partial(watch, look) for name, look in looks.items()})
