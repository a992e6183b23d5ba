"""The verifier, who has the public key, chose the nonce, and knows which program to expect."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .._errors import Error, InvalidSignature
from .._values import Bytes, FilePath, as_bytes, c_path
from . import _scheme
from ._encoding import TEXT_MAX, from_pem, to_pem
from ._quote import DIGEST_SIZE, Quote, claim_of, message_of

LABEL = "REGKEY ATTESTATION PUBLIC KEY"


@dataclass(frozen=True, repr=False)
class PublicKey:
    """Get one from `init` or `load_public_key`."""

    __module__ = "regkey.attest"

    _key: _scheme.VerifyingKey

    @property
    def t(self) -> int:
        return self._key.parameters.t

    @property
    def n(self) -> int:
        return self._key.parameters.n

    def to_pem(self) -> bytes:
        return to_pem(LABEL, self._key.encoded)

    def verify(
        self, quote: Bytes, result: Bytes | BinaryIO, *, nonce: Bytes, measurement: Bytes
    ) -> int:
        """Return the quote's counter, or raise `InvalidSignature`.

        Only a nonce that you chose at random, and use once, makes a replayed quote fail.
        """
        measurement = as_bytes(measurement, "measurement")
        if len(measurement) != DIGEST_SIZE:
            raise Error(f"a measurement has {DIGEST_SIZE} bytes, not {len(measurement)}.")
        message = message_of(measurement, claim_of(result, nonce))
        decoded = Quote.decode(as_bytes(quote, "quote"))
        if decoded.measurement != measurement:
            raise InvalidSignature(
                f"the quote claims another measurement, {decoded.measurement.hex()}."
            )
        _scheme.verify(self._key, decoded.signature, message)
        return decoded.signature.i

    def __getstate__(self) -> bytes:
        return self._key.encoded

    def __setstate__(self, encoded: bytes) -> None:
        object.__setattr__(self, "_key", _scheme.VerifyingKey.decode(encoded))

    def __repr__(self) -> str:
        return f"<regkey.attest.PublicKey t={self.t} n={self.n}>"


def read_public_key(file: BinaryIO, name: str) -> PublicKey:
    try:
        return PublicKey(_scheme.VerifyingKey.decode(from_pem(LABEL, file.read(TEXT_MAX + 1))))
    except Error as cause:
        raise Error(f"{name} is not an attestation public key: {cause}") from None


def load_public_key(path: FilePath) -> PublicKey:
    """Read the `public.key` that `init` wrote."""
    name = os.fsdecode(c_path(path))
    try:
        with Path(name).open("rb") as file:
            return read_public_key(file, name)
    except OSError as error:
        raise Error(f"cannot read {name}: {error.strerror}.") from None
