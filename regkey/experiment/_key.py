"""A test key, whose every secret the experimenter knows."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Self

import regkey

from .._errors import Error
from .._values import Bytes, FilePath, c_path
from ..forensics._known import Known
from ..forensics.keys import loading
from ..forensics.keys.saving import in_format
from ._scratch import key_file


class KnownKey:
    """A key or another secret to give to a victim, and to search for. It protects nothing."""

    __module__ = "regkey.experiment"

    def __init__(self, _loaded: loading.Loaded) -> None:
        self._known, self._key = Known(_loaded), _loaded.key

    @classmethod
    def generate(cls, algorithm: str = "ecdsa-p256") -> Self:
        """A new key for an algorithm of docs/forensics.md, or on a curve as OpenSSL names it."""
        return cls(loading.generate(algorithm))

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        passphrase_file: FilePath | None = None,
        algorithm: str | None = None,
    ) -> Self:
        """Any key file that `regkey scan --key` reads, whose passphrase is then a secret too.

        `algorithm` is the kind of a raw key, or says how an EC key signs.
        """
        return cls(loading.load(path, passphrase_file, algorithm))

    @classmethod
    def of(cls, value: Bytes | str, kind: str | None = None) -> Self:
        """A secret that the program made itself. `kind` is a name that `generate` takes.

        Without one, text is a passphrase or a seed phrase, and bytes are any symmetric key.
        """
        return cls(loading.of(value, kind))

    def save(self, path: FilePath, format: str | None = None) -> Path:
        """Write it with mode 0600, as pem, der, raw, hex or openssh. No other file is lost.

        The default is the file that it was loaded from; or else pem, or raw if it has no PKCS#8.
        """
        destination = Path(os.fsdecode(c_path(path)))
        content = self._known.loaded.content if format is None else in_format(self._key, format)
        try:
            if not (destination.is_file() and destination.read_bytes() in (b"", content)):
                destination.touch(0o600, exist_ok=False)
            destination.write_bytes(content)
        except OSError as error:
            raise Error(f"cannot write {destination}: {error.strerror}.") from None
        return destination

    def public_pem(self) -> bytes:
        """A SubjectPublicKeyInfo."""
        return self._key.public_pem()

    def public_key(self) -> regkey.PublicKey:
        """The public key as RegKey's signer has it. This alone needs the signer to be installed."""
        with key_file() as path:
            path.write_bytes(self.public_pem())
            return regkey.load_public_key(path, algorithm=self._key.source.algorithm)

    def __repr__(self) -> str:
        algorithm = self._key.source.algorithm
        return f"<regkey.experiment.KnownKey{f' {algorithm}' if algorithm else ''}>"
