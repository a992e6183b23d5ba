"""The paper's adversary: it sees all of the attester's memory, during every quote."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from regkey.attest._quote import claim_of
from regkey.forensics._search import Search

from ..matrix.trial import Outcome
from .attesters import RAN_ON, Attester

FALSE_RESULT = b"never quoted"


def run(kind: type[Attester], quotes: int) -> Outcome:
    """After each quote, the observer has one try at a verifier's fresh nonce."""
    outcome = Outcome(kind.name, "observer", RAN_ON, prize="forgery")
    with TemporaryDirectory() as scratch, ExitStack() as running:
        attester = kind(Path(scratch), running)
        while outcome.dumps < quotes and not outcome.recovered_from:
            seen = attester.watch(f"result {outcome.dumps}".encode(), secrets.token_bytes(32))
            outcome.dumps += 1
            outcome.signatures += 1
            outcome.dumps_inside += attester.forger.study(seen.dump, seen.claim, seen.quote)
            for hit in Search(seen.secrets).run(seen.dump).hits:
                outcome.fragments.setdefault(hit.secret, []).append(hit.address)

            nonce = secrets.token_bytes(32)
            forgery = attester.forger.forge(claim_of(FALSE_RESULT, nonce))
            if attester.accepts(forgery, FALSE_RESULT, nonce):
                outcome.recovered_from = attester.forger.method or "a replay"
    return outcome
