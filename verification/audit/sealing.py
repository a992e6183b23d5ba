"""When a secret that has been through AES may be stored: the static audit's rule for spills.

A spill is a value xored with a pad. A pad is two whole encryptions under secret round keys, of a
label and of that label with its top bit flipped. A label is fresh if it was read from the counter,
increased and written back, and no other has been taken or used since.
"""

from dataclasses import dataclass, replace

from .binary import Instruction

ROUNDS = 10
READ, INCREASED, TAKEN, PAD = -3, -2, -1, ROUNDS + 1  # beside the number of the last round
ONE, TOP_BIT = (1).to_bytes(16, "little"), (1 << 127).to_bytes(16, "little")


@dataclass(frozen=True)
class Cipher:
    """How far a register has come on the way from the counter to a pad."""

    stage: int = READ
    is_fresh: bool = False
    is_second_half: bool = False


# What an operand is: on that way, a constant's bytes, a secret (True), or none of these.
Source = Cipher | bytes | bool


def advance(line: Instruction, sources: list[Source]) -> Cipher | None:
    """What the instruction's result is."""
    if line.mnemonic in ("vpaddq", "vpxor"):  # clang swaps their sources, for a shorter encoding
        sources = sorted(sources, key=lambda source: not isinstance(source, Cipher))
    match line.mnemonic, sources:
        case "vpaddq", [Cipher(stage=stage), step] if (stage, step) == (READ, ONE):
            return Cipher(INCREASED)
        case "vpxor", [Cipher(is_second_half=False) as label, bytes(bit)] if bit == TOP_BIT:
            return replace(label, is_second_half=True) if label.stage <= TAKEN else None
        case "vpxor", [Cipher() as label, True] if label.stage <= TAKEN:
            return replace(label, stage=0)
        case (("vaesenc" | "vaesenclast") as kind, [Cipher() as state, True]):
            is_due = state.stage >= 0 and (kind == "vaesenclast") == (state.stage == ROUNDS - 1)
            return (
                replace(state, stage=state.stage + 1) if is_due and state.stage < ROUNDS else None
            )
        case "vinserti128", [Cipher() as low, Cipher() as high, _] if line.operands[-1] == 1:
            is_pair = (low.stage, low.is_second_half) == (ROUNDS, False)
            if is_pair and high == replace(low, is_second_half=True):
                return replace(low, stage=PAD)
    return None


def pad_used_by(line: Instruction, sources: list[Source]) -> Cipher | None:
    pads = [source for source in sources if isinstance(source, Cipher) and source.stage == PAD]
    return pads[0] if line.mnemonic == "vpxor" and len(pads) == 1 else None
