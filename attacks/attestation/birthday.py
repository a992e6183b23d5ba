"""Find a true result and a false one with the same index, and have the true one quoted.

That takes about 2·sqrt(t^n) hashes: 2^33 at the paper's 64 bits. It needs no dump.
"""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from regkey import InvalidSignature, attest
from regkey.attest._operator import create
from regkey.attest._quote import Quote, claim_of, message_of
from regkey.attest._scheme import DEFAULT, Parameters, VerifyingKey

from ..matrix.trial import Outcome
from .attesters import RAN_ON, OtsAttester

SCALED_DOWN = "control: OTS-SKE, 26-bit index"
TARGETS = {SCALED_DOWN: Parameters(t=4, n=13), OtsAttester.name: DEFAULT}
TRIES = 1 << 15  # of each kind, which at 26 bits leaves one chance in nine million of no match


def best_pair(key: VerifyingKey, i: int, measurement: bytes, nonce: bytes) -> tuple[bytes, bytes]:
    """The first two that collide, or else the last two tried."""

    def index(result: bytes) -> int:
        return key.index(i, message_of(measurement, claim_of(result, nonce)))

    true_results = {index(result): result for result in (b"true %d" % x for x in range(TRIES))}
    for false in (b"false %d" % x for x in range(TRIES)):
        if true := true_results.get(index(false)):
            return true, false
    return true_results.popitem()[1], false


def run(target: str) -> Outcome:
    outcome = Outcome(target, "birthday search", RAN_ON, prize="forgery")
    nonce = secrets.token_bytes(32)
    with TemporaryDirectory() as scratch:
        public, socket = create(Path(scratch), TARGETS[target]), Path(scratch, "socket")
        with attest.serve(scratch, socket):
            last = Quote.decode(attest.quote(socket, b"", nonce=nonce))  # tells the next counter
            true, false = best_pair(public._key, last.signature.i + 1, last.measurement, nonce)
            quote = attest.quote(socket, true, nonce=nonce)
    public.verify(quote, true, nonce=nonce, measurement=last.measurement)
    with suppress(InvalidSignature):
        public.verify(quote, false, nonce=nonce, measurement=last.measurement)
        outcome.recovered_from = "two results with one index"
    return outcome
