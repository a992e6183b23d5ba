"""Attacks on attestation. Each must make a verifier accept a result that was never quoted."""

from collections.abc import Iterator

from ..matrix.trial import Effort, Outcome
from . import birthday, observe
from .attesters import EcdsaAttester, LeakyAttester, OtsAttester

QUOTES = 100
CONTROLS = EcdsaAttester.name, LeakyAttester.name, birthday.SCALED_DOWN
SUBJECT = OtsAttester.name


def outcomes(effort: Effort) -> Iterator[Outcome]:
    for attester in EcdsaAttester, OtsAttester, LeakyAttester:
        yield observe.run(attester, min(effort.atomic, QUOTES))
    for target in birthday.TARGETS:
        yield birthday.run(target)
