"""Builds of Mimosa with one step misplaced or missing: the controls of the model's experiments."""

from pathlib import Path

from csrc.core.algorithms import RSA_ALGORITHMS
from csrc.mimosa import routines
from csrc.mimosa.assembler import Assembler, render
from csrc.mimosa.keys import Keys
from csrc.mimosa.layout import Arena
from csrc.mimosa.rsa import Rsa
from csrc.mimosa.transaction import Transaction

from ..harness.core import assemble

OPENS_EARLY, SKIPS_WIPE = "opens the key before XBEGIN", "skips the wipe"


def build(flaw: str, bits: int, directory: Path) -> Path:
    [algorithm] = (row for row in RSA_ALGORITHMS if row.bits == bits)
    asm, arena = Assembler(routines.symbol(algorithm, routines.private_power)), Arena(bits)
    transaction, rsa = Transaction(asm, arena), Rsa(asm, arena)

    def open_key() -> None:
        Keys(asm, algorithm).open_into(arena)

    steps = {
        OPENS_EARLY: [open_key, transaction.begin, rsa.compute, rsa.release, transaction.wipe],
        SKIPS_WIPE: [transaction.begin, open_key, rsa.compute, rsa.release],
    }
    for step in *steps[flaw], transaction.commit:
        step()
    directory.mkdir(parents=True, exist_ok=True)
    return assemble(render([asm]), directory)
