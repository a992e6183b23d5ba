"""One experiment on one target, seen from two sides.

The attacker has dumps, the public key and the signatures. The experimenter knows every secret, and
so can also see the fragments that the attacker could not use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from regkey._demo.secrets import nonces
from regkey.bench._loops import MESSAGE
from regkey.forensics import Attacker
from regkey.forensics._forms import Pattern, nonce_forms, scalar_forms
from regkey.forensics._search import search_in_passes

from ..harness.secrets import k1s_in
from .victim import Capture, Victim


@dataclass(frozen=True)
class Effort:
    """The most dumps that an experiment takes. It stops when it has the key."""

    atomic: int
    lime: int
    instants: int  # at which Mimosa's arena is read


FULL = Effort(atomic=200, lime=10, instants=1000)
QUICK = Effort(atomic=4, lime=1, instants=50)


@dataclass
class Outcome:
    target: str
    experiment: str
    ran_on: str
    recovered_from: str | None = None
    dumps: int = 0
    dumps_inside: int = 0  # the signing routine
    signatures: int = 0  # whose nonces were searched for, summed over the dumps
    fragments: dict[str, list[int]] = field(default_factory=dict)  # addresses, by secret
    prize: str = "key"  # what the attacker is after


class Trial:
    def __init__(self, victim: Victim, experiment: str, effort: Effort) -> None:
        self.victim, self.effort = victim, effort
        self.outcome = Outcome(victim.target.name, experiment, victim.ran_on)
        self.forget()

    def forget(self) -> None:
        """Bring in an attacker who has seen no dump."""
        self._attacker = Attacker(self.victim.keys.public)

    def claim(self, d: int | None, method: str | None) -> bool:
        """Record a success if `d` belongs to the public key."""
        if d is not None and d % self.victim.keys.algorithm.n == self.victim.keys.d:
            self.outcome.recovered_from = method
        return self.outcome.recovered_from is not None

    def attack(self, capture: Capture) -> bool:
        """Give both sides a dump. Returns whether the attacker now has the key."""
        self.inspect(capture)
        self._attacker.study(capture.dump, ((MESSAGE, s) for s in capture.signatures))
        return self.claim(self._attacker.private_key, self._attacker.method)

    def inspect(self, capture: Capture) -> None:
        """The experimenter's side alone."""
        self.victim.keys.verify(capture.signatures[-1:])
        for hit in search_in_passes(self._secrets(capture), capture.dump).hits:
            places = self.outcome.fragments.setdefault(hit.secret, [])
            if hit.address not in places:
                places.append(hit.address)
        self.outcome.dumps += 1
        self.outcome.dumps_inside += capture.inside
        self.outcome.signatures += len(capture.signatures)

    def _secrets(self, capture: Capture) -> Iterator[Pattern]:
        keys, n = self.victim.keys, self.victim.keys.algorithm.n
        is_split = self.victim.target.kind == "split"
        k1s = k1s_in(capture.dump, keys.master, keys.d, keys.algorithm) if is_split else set()
        yield from keys.secrets([])
        for k1 in k1s:
            yield from scalar_forms("k1", k1, n)
        for k in nonces(keys.d, keys.public, capture.signatures):
            yield from nonce_forms("k", k, n)
            for k1 in k1s:
                yield from scalar_forms("k2", (k - k1) % n, n)
