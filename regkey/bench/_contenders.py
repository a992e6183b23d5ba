"""Who is compared with whom. Within an algorithm, all use one key and one message."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .._algorithms import ALGORITHMS
from .._errors import Error
from .._vault import Vault
from ._loops import MESSAGE, Loop, libsecp256k1_loop, openssl_loop, regkey_loop
from ._measure import Comparison, Contender
from ._test_key import write_test_key

GENERIC = "OpenSSL has only generic code for this curve, so it is a weak baseline"
OTHER_SCHEME = "no library has the paper's Schnorr, so this is OpenSSL's ECDSA on the same curve"
SLOW = 0.1  # of a turn, for what takes hundreds of microseconds


def python_loop(sign: Callable[..., bytes], *options: object) -> Loop:
    def run(count: int) -> bytes:
        for _ in range(count):
            signature = sign(MESSAGE, *options)
        return signature

    return run


def side_by_side(first: Loop, second: Loop) -> Loop:
    def run(count: int) -> bytes:
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(first, count // 2)
            second(count // 2)
        return other.result()

    return run


class Entrants:
    """One algorithm's key, in RegKey and in its peers. Peers that are absent go in `missing`."""

    def __init__(self, algorithm: str, vault: Vault, directory: Path, missing: set[str]) -> None:
        self._row, self._missing = ALGORITHMS[algorithm], missing
        self._path = directory / f"{algorithm}.pem"
        self._d = write_test_key(self._path, algorithm)
        self._keys = {
            mode: vault.import_key(self._path, algorithm=algorithm, mode=mode)
            for mode in self._row.modes
        }
        self._sealed, self._public = self._keys["sealed"], self._keys["sealed"].public_key()
        self._is_generic = self._row.curve != "prime256v1"

    def comparisons(self, reference: Contender) -> Iterator[Comparison]:
        """`reference` is the baseline for a scheme that no library has."""
        name = self._row.name
        baseline, caveat = self.openssl_or(reference)
        if self._row.curve == "secp256k1":
            if not (loop := libsecp256k1_loop(self._d, schnorr=name == "bip340")):
                self._missing.add("libsecp256k1")
                return
            baseline, caveat = self._contender("libsecp256k1, C", loop), ""
        for mode, key in self._keys.items():
            scale = SLOW if mode == "split" and self._is_generic else 1
            ours = self._contender(f"{mode}, C", regkey_loop(key), scale)
            yield Comparison(ours, baseline, name, caveat)
        if name in ("ecdsa-p256", "ecdsa-p384"):
            yield Comparison(*self._from_python(), name)
        if name == "ecdsa-p256":
            yield from self._on_two_threads()

    def openssl_or(self, reference: Contender) -> tuple[Contender, str]:
        if self._row.family in ("schnorr", "bip340"):
            return reference, OTHER_SCHEME
        return self.openssl(), GENERIC if self._is_generic else ""

    def openssl(self) -> Contender:
        prefix = self._public._prefix(None, None) if self._row.family == "sm2" else b""
        loop = openssl_loop(self._path, self._row.name, prefix)
        return self._contender("OpenSSL, C", loop, SLOW if self._is_generic else 1)

    def _from_python(self) -> tuple[Contender, Contender]:
        plain = serialization.load_pem_private_key(self._path.read_bytes(), None)
        assert isinstance(plain, ec.EllipticCurvePrivateKey)
        theirs = python_loop(plain.sign, ec.ECDSA(getattr(hashes, self._row.hash.upper())()))
        return (
            self._contender("sealed, key.sign", python_loop(self._sealed.sign)),
            self._contender("cryptography", theirs, SLOW if self._is_generic else 1),
        )

    def _on_two_threads(self) -> Iterator[Comparison]:
        def many(threads: int) -> Loop:
            return lambda count: self._sealed.sign_many([MESSAGE] * count, threads=threads)[-1]

        yield Comparison(
            self._contender("sign_many, 2 threads", many(2), scale=48),
            self._contender("1 thread", many(1), scale=24),
            self._row.name,
        )
        # A control: how well two threads that share nothing scale on this machine.
        two = side_by_side(openssl_loop(self._path), openssl_loop(self._path))
        yield Comparison(
            self._contender("OpenSSL, 2 threads", two, scale=16),
            self._contender("1 thread", openssl_loop(self._path), scale=8),
            self._row.name,
        )

    def _contender(self, name: str, run: Loop, scale: float = 1) -> Contender:
        return Contender(name, run, self._check, scale)

    def _check(self, result: bytes) -> None:
        if self._row.family != "ecdh":
            self._public.verify(result, MESSAGE)
        elif result != self._sealed.exchange(self._public):
            raise Error(f"the contenders disagree on a secret of {self._row.name}.")


def comparisons(vault: Vault, directory: Path, missing: set[str]) -> list[Comparison]:
    entrants = [Entrants(algorithm, vault, directory, missing) for algorithm in ALGORITHMS]
    reference = entrants[0].openssl()
    return [pair for algorithm in entrants for pair in algorithm.comparisons(reference)]
