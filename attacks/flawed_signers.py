"""The rows of the attack matrix that reach into the library, or change the core."""

import subprocess
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from .harness.signer import PROGRAMS
from .harness.subject import Target

PROGRAM = PROGRAMS["misusing_signer.py"]


def build_misuse(directory: Path) -> None:
    flags = "-shared", "-fPIC", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"
    source = PROGRAM.with_name("misuse.c")
    subprocess.run(["cc", *flags, "-o", directory / "misuse.so", source, "-lcrypto"], check=True)


def misused(name: str, kind: str, flaw: str, *control_for: str) -> Target:
    return Target(
        name,
        kind,
        program=PROGRAM,
        arguments=(flaw,),
        prepare=build_misuse,
        control_for=control_for,
    )


def flawed_module(flaw: str, tree: Path) -> Path:
    """The shipped module, but for one store of the nonce."""
    from verification.audit import broken  # which needs the generator

    return broken.export_module(getattr(broken, flaw), tree)


def spilling(name: str, flaw: str, *control_for: str) -> Target:
    return Target(name, "sealed", module=partial(flawed_module, flaw), control_for=control_for)


MISUSED = [
    misused("split, k1 shared by threads", "split", "shared-k1"),
    misused("split, k1 kept across a restart", "split", "kept-k1"),
    misused("split, k2 not wiped", "split", "unwiped-k2"),
    misused("split, the paper's Listing 1", "split", "listing-1"),
]
MASTER_IN_RAM = misused(
    "control: sealed, master key in RAM",
    "sealed",
    "master-in-ram",
    "aeskeyfind",
    "2% decay",
    "20% decay",
)

HAS_GENERATOR = find_spec("csrc") is not None  # which is in no wheel
SPILLING = HAS_GENERATOR * [
    spilling("control: sealed, core spills k", "spill"),
    spilling("control: sealed, core keeps old k", "spill_and_keep", "after a panic"),
]
