"""No dump: a caller who has the key file and the driver, and chooses every field of a request."""

from collections.abc import Iterator
from dataclasses import replace

from regkey.forensics import SplitTuple, solve

from ..harness import model
from ..harness.driver import Operation, Request, Status, labelled
from ..matrix.trial import Trial
from ..matrix.victim import Victim

K2, R = 5, 7  # any will do: the core cannot check r


def ask(victim: Victim, request: Request, e: int) -> SplitTuple | None:
    k2, chosen_r, digest = map(model.octets, (K2, R, e))
    status, reply = victim.submit(replace(request, scalar=k2, r=chosen_r, digest=digest))
    r, s = int.from_bytes(reply.r), int.from_bytes(reply.s)
    return SplitTuple("ecdsa-p256", K2, e, r, s) if status == Status.OK else None


def guesses(victim: Victim, key: model.Blob) -> Iterator[tuple[int, str]]:
    as_split = labelled(model.SPLIT, key)

    # With d in the place of k1, s·(d + k2) = e + r·d.
    as_k1 = Request(Operation.SIGN_SPLIT, key=as_split, k1=labelled(model.K1, key))
    if t := ask(victim, as_k1, 1):
        yield (t.e - t.s * t.k2) * pow(t.s - t.r, -1, model.N), "the key passed as k1"

    _, reply = victim.submit(Request(Operation.NEW_K1, key=as_split))
    split = Request(Operation.SIGN_SPLIT, key=as_split, k1=reply.k1)
    for request in split, Request(Operation.SIGN_SEALED, key=labelled(model.SEALED, key)):
        if (first := ask(victim, request, 1)) and (second := ask(victim, request, 2)):
            yield solve(first, second)[1], "two digests under one k2"


def run(trial: Trial) -> None:
    victim = trial.victim
    key = model.read_key_file(victim.keys.directory / f"{victim.target.kind}.pem")
    for d, method in guesses(victim, key):
        trial.claim(d, method)
