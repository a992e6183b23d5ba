"""A test key, whose every secret the experimenter knows."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import regkey

from .._errors import Error, InvalidSignature
from .._values import FilePath, as_bytes, c_path
from ..forensics.keys import registry
from ..forensics.keys.hashes import HASHES
from ..forensics.keys.kind import Kind
from ..forensics.search.forms import Pattern
from ..forensics.search.patterns import patterns_of
from ._scratch import key_file

Published = Iterable[tuple[bytes, bytes]]  # each message, and its signature

IN_EVERY_FORM = 16  # the latest nonces. The others are searched for as bytes and in hex


class KnownKey:
    """A plain private key to give to a victim, and to search for. It protects nothing."""

    __module__ = "regkey.experiment"

    def __init__(self, _key: Kind) -> None:
        self._key, self._patterns = _key, list(patterns_of(_key.secrets()))

    @classmethod
    def generate(cls, algorithm: str = "ecdsa-p256") -> Self:
        """A new key for an algorithm of docs/forensics.md, or on a curve as OpenSSL names it."""
        return cls(registry.generate(algorithm))

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        passphrase_file: FilePath | None = None,
        algorithm: str | None = None,
    ) -> Self:
        """Any key file that `regkey scan --key` reads. `algorithm` says how it signs."""
        return cls(registry.load(path, passphrase_file, algorithm))

    def save(self, path: FilePath) -> Path:
        """Write it with mode 0600: as it was loaded, or as PKCS#8 in PEM. No other file is lost."""
        destination, content = Path(os.fsdecode(c_path(path))), self._key.source.content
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

    def _secrets(self, signatures: Published, hash: str | None) -> Iterator[Pattern]:
        """The patterns of the key and of its signatures' nonces.

        A signature that does not verify would tell a wrong nonce, which no search finds.
        """
        yield from self._patterns
        published = list(signatures)
        if published and hash is not None and hash not in HASHES:
            raise Error(f"there is no hash {hash!r}. Choose from: {', '.join(HASHES)}.")
        for number, (message, signature) in enumerate(published):
            signed = as_bytes(message, "message"), as_bytes(signature, "signature")
            try:
                secrets = list(self._key.after(*signed, hash))
            except InvalidSignature:
                raise Error(
                    f"signature {number} does not verify, so it tells nothing of this key. Give "
                    "each as (message, signature), and name the hash with hash= if it is not the "
                    "default."
                ) from None
            yield from patterns_of(secrets, every_form=len(published) - number <= IN_EVERY_FORM)
