from ._errors import InvalidSignature
from ._native import (
    Bytes,
    FilePath,
    Handle,
    c_bytes,
    c_path,
    c_string,
    checked,
    ffi,
    last_error,
    lib,
    pem,
    scheme,
    text,
)


class PublicKey:
    """Get one from `PrivateKey.public_key` or `load_public_key`. It needs no vault."""

    __module__ = "regkey"

    def __init__(self, _handle: Handle) -> None:
        self._handle = ffi.gc(checked(_handle), lib.rk_public_key_free)

    @property
    def algorithm(self) -> str:
        return text(lib.rk_public_key_algorithm(self._handle))

    def to_pem(self) -> bytes:
        """The key as a SubjectPublicKeyInfo in PEM, which OpenSSL reads."""
        return pem(lib.rk_public_key_to_pem, self._handle)

    def verify(
        self,
        signature: Bytes,
        message: Bytes,
        *,
        hash: str | None = None,
        prehashed: bool = False,
        format: str | None = None,
    ) -> None:
        """Raise `InvalidSignature` unless it is valid. The options are those of `sign`."""
        options = scheme(self.algorithm, hash, prehashed, format)
        data, claim = c_bytes(message, "message"), c_bytes(signature, "signature")
        result = checked(lib.rk_verify(self._handle, options, data, len(data), claim, len(claim)))
        if result != lib.RK_VALID:
            raise InvalidSignature(last_error())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PublicKey):
            return NotImplemented
        return (self.algorithm, self.to_pem()) == (other.algorithm, other.to_pem())

    def __hash__(self) -> int:
        return hash(self.to_pem())

    def __repr__(self) -> str:
        return f"<regkey.PublicKey {self.algorithm}>"


def load_public_key(path: FilePath, *, algorithm: str | None = None) -> PublicKey:
    """Read a public key or a certificate, in PEM or DER, or the public half of a key file."""
    return PublicKey(lib.rk_public_key_load(c_path(path), c_string(algorithm)))
