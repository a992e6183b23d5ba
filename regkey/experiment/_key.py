"""A test key, whose every secret the experimenter knows."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from .._algorithms import ALGORITHMS
from .._errors import Error
from .._public_key import PublicKey, load_public_key
from .._values import FilePath, c_path
from ..bench._test_key import write_ec_key, write_test_key
from ..forensics.keys.plain import PlainKey
from ..forensics.search.forms import Pattern
from ..forensics.search.known import key_patterns
from ..forensics.search.secrets import Role
from ._nonces import Published, has_nonces, nonce_patterns
from ._scratch import key_file


class KnownKey:
    """A plain private key to give to a victim, and to search for. It protects nothing."""

    __module__ = "regkey.experiment"

    def __init__(
        self, _path: Path, _passphrase_file: FilePath | None, _algorithm: str | None
    ) -> None:
        self._plain = PlainKey(_path, _passphrase_file)
        self._patterns = list(key_patterns(_path, _passphrase_file))
        self._content, self._algorithm = _path.read_bytes(), _algorithm

    @classmethod
    def generate(cls, algorithm: str = "ecdsa-p256") -> Self:
        """For one of RegKey's algorithms, or a curve as OpenSSL names it."""
        with key_file() as path:
            if algorithm in ALGORITHMS:
                write_test_key(path, algorithm, fresh=True)
            else:
                write_key_on(algorithm, path)
            return cls(path, None, algorithm if algorithm in ALGORITHMS else None)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        passphrase_file: FilePath | None = None,
        algorithm: str | None = None,
    ) -> Self:
        """Any key file that `regkey scan --key` reads. `algorithm` says how it signs."""
        key = cls(Path(os.fsdecode(c_path(path))), passphrase_file, algorithm)
        if algorithm is not None:
            key.public_key()  # refuses an algorithm that the key does not fit
        return key

    def save(self, path: FilePath) -> Path:
        """Write it with mode 0600: as it was loaded, or as PKCS#8 in PEM. No other file is lost."""
        destination = Path(os.fsdecode(c_path(path)))
        try:
            if not (destination.is_file() and destination.read_bytes() in (b"", self._content)):
                destination.touch(0o600, exist_ok=False)
            destination.write_bytes(self._content)
        except OSError as error:
            raise Error(f"cannot write {destination}: {error.strerror}.") from None
        return destination

    def public_pem(self) -> bytes:
        """A SubjectPublicKeyInfo."""
        return self._plain.public_pem()

    def public_key(self) -> PublicKey:
        """For a key that RegKey can use."""
        with self._public_file() as path:
            return load_public_key(path, algorithm=self._algorithm)

    def __repr__(self) -> str:
        return f"<regkey.experiment.KnownKey{f' {self._algorithm}' if self._algorithm else ''}>"

    @cached_property
    def _ours(self) -> PublicKey | None:
        with self._public_file() as path, suppress(Error):
            return load_public_key(path, algorithm=self._algorithm)
        return None

    @contextmanager
    def _public_file(self) -> Iterator[Path]:
        with key_file() as path:
            path.write_bytes(self.public_pem())
            yield path

    @property
    def _has_nonces(self) -> bool:
        only_agrees = self._algorithm is not None and not ALGORITHMS[self._algorithm].family.signs
        return has_nonces(self._plain) and not only_agrees

    def _secrets(self, signatures: Published, hash: str | None) -> Iterator[Pattern]:
        yield from self._patterns
        if published := list(signatures):
            yield from (
                replace(p, role=Role.NONCE)
                for p in nonce_patterns(self._plain, self._ours, published, hash)
            )


def write_key_on(curve: str, path: Path) -> None:
    try:
        write_ec_key(path, next(iter(ALGORITHMS.values()))._replace(curve=curve), fresh=True)
    except Error:
        choices = ", ".join(ALGORITHMS)
        raise Error(
            f"there is no algorithm {curve!r}. Choose from: {choices}, or a curve from "
            "`openssl ecparam -list_curves`."
        ) from None
