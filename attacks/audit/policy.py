"""What each routine may reveal, written down apart from the generator."""

from dataclasses import dataclass

from csrc.core.abi import Io, Verdict

MASTER, TAG = Verdict.WRONG_MASTER, Verdict.BAD_TAG
RANGE, ZERO = Verdict.BAD_SCALAR, Verdict.RETRY


@dataclass(frozen=True)
class Policy:
    outputs: tuple[Io, ...]  # each byte is written exactly once
    verdicts: tuple[Verdict, ...]  # the secret-dependent exits, in order

    @property
    def output_bytes(self) -> frozenset[int]:
        return frozenset(field.offset + i for field in self.outputs for i in range(field.size))


POLICIES = {
    "check_value": Policy((Io.CHECK,), ()),
    "generate": Policy((Io.POINT, Io.WRAPPED), (MASTER, ZERO, MASTER)),
    "import_key": Policy((Io.POINT, Io.WRAPPED), (RANGE, MASTER)),
    "check_key": Policy((), (MASTER, TAG)),
    "new_k1": Policy((Io.K1_POINT, Io.K1_WRAPPED), (MASTER, ZERO, MASTER)),
    "sign_sealed": Policy((Io.R, Io.S), (MASTER, TAG, ZERO, ZERO)),
    "sign_split": Policy((Io.S,), (MASTER, TAG, TAG, RANGE, RANGE, ZERO)),
}


def job_of(routine: str) -> str:
    for job in POLICIES:
        if routine.endswith(f"_{job}"):
            return job
    raise LookupError(f"{routine} has no policy")


@dataclass(frozen=True, order=True)
class Violation:
    address: int
    rule: str  # instruction, store, branch, address, exit or result
    detail: str

    def __str__(self) -> str:
        return f"{self.address:#x}: {self.rule}: {self.detail}"
