"""Mimosa's shipped machine code under the RTM model."""

from dataclasses import replace

import pytest

from csrc.core.abi import Verdict
from csrc.core.arith.big.arena import Arena
from csrc.core.schemes.rsa import request as layout
from regkey.experiment import Capture
from regkey.forensics import Chunk
from verification.model import model
from verification.model.rsa_model import SIZES, header, key_of
from verification.rtm.emulator import LINE
from verification.rtm.operation import ARENA, OPERANDS, Operation
from verification.rtm.processor import CAPACITY, CONFLICT, INTERRUPT

pytestmark = pytest.mark.slow

MODES = "transactional", "no-tsx"


def in_arena(lines):
    return {line for line in lines if ARENA <= line < ARENA + layout.ARENA_SIZE}


def found(operation, chunks):
    return {hit.secret for hit in Capture(chunks).find_values(operation.secrets()).hits}


def halfway(mode, **options):
    operation = Operation(key_of(1024), mode, **options)
    operation.run()
    length = operation.processor.steps
    operation.start()
    operation.processor.run_to(length // 3)
    return operation


@pytest.mark.sample("1024", "2048")
@pytest.mark.parametrize("bits", SIZES)
def test_a_transaction_commits_only_ciphertext_or_the_result(bits, record_property):
    operation = Operation(key := key_of(bits), "transactional")
    assert operation.run() == Verdict.OK
    assert operation.output == pow(operation.input, key.d, key.n)

    *pauses, last = operation.processor.commits
    assert len(pauses) >= 4
    output = range(OPERANDS + layout.OUTPUT, OPERANDS + layout.OUTPUT + bits // 8)
    for line, (before, after) in last.items():
        changed = {line + at for at in range(LINE) if before[at] != after[at]}
        assert after == bytes(LINE) if in_arena([line]) else changed <= set(output)
    assert len(in_arena(last)) * LINE == Arena(bits).size

    # The others commit only the arena, and the model's key opens that as the first two did.
    assert all(in_arena(lines) == set(lines) for lines in pauses)
    arenas = [b"".join(after for _, (_, after) in sorted(lines.items())) for lines in pauses]
    assert not found(operation, [Chunk(0, arena) for arena in arenas])
    for step, sealed in enumerate(arenas[:2], 1):
        assert key.parts["p"][::-1] in operation.unsealed(sealed, step)
    record_property("write set, bytes", len(last) * LINE)
    print(f"rsa-{bits}: {len(pauses) + 1} transactions, and a write set of {len(last) * LINE:,}")


@pytest.mark.parametrize("place", ["tag", "name", "step", "stack", "position", "dp", "result"])
def test_a_bit_flipped_between_transactions_fails_the_tag(place):
    operation = halfway("transactional")
    operation.processor.interrupt()  # so the arena is as the last commit left it
    operation.processor.flip_bit(ARENA + getattr(Arena(1024), place).offset + 1)
    assert operation.finish() == Verdict.ABORTED
    commits = len(operation.processor.commits)
    assert (operation.retry(), operation.output) == (Verdict.FAULT, 0)
    assert len(operation.processor.commits) == commits


@pytest.mark.parametrize("cause", [CONFLICT, INTERRUPT, CAPACITY])
def test_each_cause_aborts_and_leaves_nothing(cause):
    if cause == CAPACITY:
        (operation := Operation(key_of(4096), "transactional", ways=1)).start()
    else:
        operation = halfway("transactional")
        operation.processor.read(OPERANDS, LINE)  # which it only read
        assert operation.processor.in_transaction
        operation.read_arena() if cause == CONFLICT else operation.processor.interrupt()
    assert (operation.finish(), operation.abort_status) == (Verdict.ABORTED, cause)
    assert in_arena(operation.processor.written)
    assert operation.output == 0
    assert not found(operation, operation.dump())
    if cause != CAPACITY:
        assert (operation.retry(), pow(operation.output, 65537, operation.key.n)) == (
            Verdict.OK,
            operation.input,
        )


def relabelled(operation):
    other = operation.key.wrap(operation.master, "transactional")
    return replace(other, header=header(1024, "no-tsx"))


def an_ec_key(operation):
    return replace(operation.master.wrap(model.SEALED, 7), header=operation.blob.header)


def another_exponent(operation):
    return replace(operation.blob, point=operation.blob.point[:-1] + b"\3")


def damaged_at_the_end(operation):
    *rest, last = operation.blob.wrapped
    return replace(operation.blob, wrapped=bytes([*rest, last ^ 1]))


@pytest.mark.parametrize(
    ("mode", "forge"),
    [
        ("no-tsx", relabelled),
        *((mode, f) for mode in MODES for f in (an_ec_key, another_exponent, damaged_at_the_end)),
    ],
)
def test_a_false_key_causes_no_store_to_the_arena(mode, forge):
    operation = Operation(key_of(1024), mode)
    assert operation.run() == Verdict.OK
    assert in_arena(operation.processor.written) > {ARENA}

    operation.blob = forge(operation)
    assert operation.run() == Verdict.BAD_TAG
    assert in_arena(operation.processor.written) <= {ARENA}  # the line with the budget
    assert not any(operation.processor.interrupt()[16:])  # all but the verdict


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("place", ["prime", "exponent", "kept", "dp", "q_inverse"])
def test_a_fault_in_one_half_releases_nothing(mode, place):
    assert halfway(mode).finish() == Verdict.OK
    operation = halfway(mode)
    operation.processor.flip_bit(ARENA + getattr(Arena(1024), place).offset + 1)
    assert (operation.finish(), operation.output) == (Verdict.FAULT, 0)
    assert not found(operation, operation.dump())


def test_no_branch_or_address_depends_on_a_secret():
    def trace(key):
        operation = Operation(key, "transactional", trace=True)
        assert operation.run() == Verdict.OK
        return operation.processor.trace

    first, second = key_of(1024), key_of.__wrapped__(1024)
    assert trace(first) == trace(second) == trace(first.from_primes(first.q, first.p))
    # The control: the public exponent does decide branches.
    e = next(e for e in (257, 521, 1031, 2053) if (first.p - 1) * (first.q - 1) % e)
    assert trace(first.from_primes(first.p, first.q, e)) != trace(first)


def test_without_a_transaction_the_master_key_is_still_never_stored():
    operation = Operation(key_of(1024), "no-tsx")
    in_ram = [ram for (_, ram), _ in operation.at_random_instants(operation.dump, 50)]
    assert found(operation, in_ram) == {"RSA key", "blind"}

    operation.start()  # the control: the same search finds it in the registers
    operation.processor.run_to(500)
    assert "master key" in found(operation, operation.dump())
