"""Who is compared with whom. All sign one message with one key."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from .._vault import Vault
from ._loops import MESSAGE, Loop, openssl_loop, regkey_loop
from ._measure import Comparison, Contender
from ._test_key import write_test_key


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


@contextmanager
def comparisons() -> Iterator[list[Comparison]]:
    with TemporaryDirectory() as directory, Vault.ephemeral() as vault:
        path = Path(directory, "key.pem")
        plain = write_test_key(path)
        sealed, split = (vault.import_key(path, mode=mode) for mode in ("sealed", "split"))

        def contender(name: str, run: Loop, scale: int = 1) -> Contender:
            return Contender(name, run, lambda s: sealed.public_key().verify(s, MESSAGE), scale)

        def many(threads: int) -> Loop:
            return lambda count: sealed.sign_many([MESSAGE] * count, threads=threads)[-1]

        two_openssls = side_by_side(openssl_loop(path), openssl_loop(path))
        openssl = contender("OpenSSL, C", openssl_loop(path))
        yield [
            Comparison(contender("sealed, C", regkey_loop(sealed)), openssl),
            Comparison(contender("split, C", regkey_loop(split)), openssl),
            Comparison(
                contender("sealed, key.sign", python_loop(sealed.sign)),
                contender("cryptography", python_loop(plain.sign, ec.ECDSA(hashes.SHA256()))),
            ),
            Comparison(
                contender("sign_many, 2 threads", many(2), scale=48),
                contender("1 thread", many(1), scale=24),
            ),
            # A control: how well two threads that share nothing scale on this machine.
            Comparison(
                contender("OpenSSL, 2 threads", two_openssls, scale=16),
                contender("1 thread", openssl_loop(path), scale=8),
            ),
        ]
