"""For each type of public key, how to tell which of many numbers is its private key."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import load_der_public_key

from ..._errors import Error
from ..._public_key import PublicKey
from ..._values import FilePath
from .._cffi import ffi, lib
from .curve import Curve, c_offsets, offsets_from
from .public_files import public_keys_in

Found = Iterator[tuple[int, str]]  # an offset, and the name of the secret there

ED25519_HEADER = bytes.fromhex("302a300506032b6570032100")  # of a SubjectPublicKeyInfo
X25519_HEADER = bytes.fromhex("302a300506032b656e032100")
RSA_OIDS = bytes.fromhex("06092a864886f70d0101")  # how those of PKCS #1 begin
MIN_MODULUS = 256  # bits
SEEDS_AT_ONCE = 1 << 14

# Curve25519 is v² = u³ + A·u² + u (RFC 7748). With x = u + A/3 it has Weierstrass's form.
P, A = 2**255 - 19, 486662
L = 2**252 + 27742317777372353535851937790883648493
THIRD = pow(3, -1, P)


class Target(ABC):
    sought: str  # for the report
    missed: str
    sizes: tuple[int, ...]  # that a secret number may have, in bits
    key = 0  # once `numbers` has found it: d, or the larger prime

    @abstractmethod
    def numbers(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        """Try the little-endian numbers of `width` bytes at these offsets, which ascend."""

    def strings(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        """Try the `width` bytes at these offsets as a secret that is a string and no number."""
        return iter(())

    def for_repair(self) -> "Target":
        """The one key to repair from decayed memory."""
        return self


class Scalar(Target):
    sought = "d and n - d"
    missed = "a nonce"

    def __init__(self, curve: Curve, point: bytes) -> None:
        self.sizes = (curve.order.bit_length(),)
        self.curve, self.point = curve, point
        self._sweep = cache(partial(curve.sweep_for, point))
        self._names = {point: "d", curve.combine(0, -1, point): "n - d"}

    def numbers(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        find = partial(lib.sweep_find, self._sweep(width), data, *c_offsets(offsets))
        for at in offsets_from(find, len(offsets)):
            value = int.from_bytes(data[at : at + width], "little")
            if name := self._names.get(self.curve.combine(value)):
                self.key = (-value if name == "n - d" else value) % self.curve.order
                yield at, name


class Scalar25519(Scalar):
    """Its public key gives u, and so a point up to its sign. That is all that a sweep needs."""

    def __init__(self, u: int, *, is_hashed: bool) -> None:
        a, b = (3 - A * A) * THIRD % P, (2 * A**3 - 9 * A) * THIRD**3 % P
        numbers = P.to_bytes(32) + a.to_bytes(32) + b.to_bytes(32) + point_at(9) + L.to_bytes(32)
        curve, point = Curve(lib.curve_from(numbers, 32)), point_at(u)
        # A point has the order L if (L - 1) times it is its negative.
        if point not in curve or (curve.combine(0, -1, point) or b"")[:32] != point[:32]:
            raise Error("the public key is not that of any private key.")
        super().__init__(curve, point)
        self.sizes = (255,)
        self._names = dict.fromkeys(self._names, "scalar")
        self._mark, self._is_hashed = curve.mark(point), is_hashed
        self.sought = "the seed and the scalar" if is_hashed else "the scalar, clamped or not"
        self.missed = (
            "a nonce, a seed backwards, or a scalar not yet clamped"
            if is_hashed
            else "a scalar that is backwards and not yet clamped"
        )

    def strings(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        for start in range(0, len(offsets), SEEDS_AT_ONCE):
            batch = offsets[start : start + SEEDS_AT_ONCE]
            room = ffi.new("uint8_t[]", width * len(batch))
            if not lib.seeds_expand(data, *c_offsets(batch), self._is_hashed, room):
                raise MemoryError
            marks = self.curve.mark_multiples(scalars := ffi.buffer(room)[:])
            for i in (i for i, mark in enumerate(marks) if mark == self._mark):
                scalar = scalars[i * width : (i + 1) * width]
                is_seed = scalar != data[batch[i] : batch[i] + width]  # or `numbers` finds it
                if is_seed and self.curve.combine(int.from_bytes(scalar, "little")) in self._names:
                    yield batch[i], "seed" if self._is_hashed else "scalar"


def point_at(u: int) -> bytes:
    """A point of the curve, if any has this u. P is 5 modulo 8, which gives the square root."""
    square = (u**3 + A * u * u + u) % P
    v = pow(square, (P + 3) // 8, P)
    if v * v % P != square:
        v = v * pow(2, (P - 1) // 4, P) % P
    return ((u + A * THIRD) % P).to_bytes(32) + v.to_bytes(32)


class Factor(Target):
    missed = "a factor of another size, or d, d mod (p - 1) or d mod (q - 1) without a factor"

    def __init__(self, n: int, e: int) -> None:
        bits = n.bit_length()
        if bits < MIN_MODULUS or n % 2 == 0:
            raise Error(f"the RSA modulus is even, or shorter than {MIN_MODULUS} bits.")
        half = (bits + 1) // 2
        skew = half // 16  # python-rsa makes one prime longer by this, and the other shorter
        self.sizes = tuple(sorted({half, bits // 2, half + skew, half - skew, (bits + 2) // 3}))
        self.sought = f"a factor of n, of {' or '.join(map(str, self.sizes))} bits"
        self.n, self.e, self._octets = n, e, n.to_bytes((bits + 7) // 8, "little")

    def numbers(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        n = self._octets
        find = partial(lib.factors_find, n, len(n), width, data, *c_offsets(offsets))
        for at in offsets_from(find, len(offsets)):
            factor = int.from_bytes(data[at : at + width], "little")
            if factor >> 8 * (width - 4):  # or a narrower window has it, without the zeros
                self.key = max(factor, self.n // factor)
                yield at, "p" if factor * factor > self.n else "q"


class AnyKind(Target):
    """32 bytes in hex, as each kind of public key that they are valid for."""

    sizes = (255, 256)

    def __init__(self, readings: list[bytes]) -> None:
        names = {ED25519_HEADER: "ed25519", X25519_HEADER: "x25519"}
        self._kinds = {names.get(der[:-32], "bip340"): target_for(der) for der in readings}
        self.sought = "; ".join(f"as {kind}, {it.sought}" for kind, it in self._kinds.items())
        self.missed = "; ".join(f"as {kind}, {it.missed}" for kind, it in self._kinds.items())

    def numbers(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        for target in self._kinds.values():
            yield from target.numbers(data, offsets, width)

    def strings(self, data: bytes, offsets: "array[int]", width: int) -> Found:
        for target in self._kinds.values():
            yield from target.strings(data, offsets, width)

    def for_repair(self) -> Target:
        """Only a BIP-340 key can be repaired. Any other is refused later."""
        return self._kinds.get("bip340", self)


def target_of(public_key: PublicKey | FilePath) -> Target:
    readings = readings_of(public_key)
    return AnyKind(readings) if len(readings) > 1 else target_for(readings[0])


def readings_of(public_key: PublicKey | FilePath) -> list[bytes]:
    """The key's SubjectPublicKeyInfo, or one for each algorithm that its hex fits."""
    if isinstance(public_key, PublicKey):
        return [key._der() for key in public_key._readings()]
    return public_keys_in(public_key)


def target_for(der: bytes) -> Target:
    """`der` is a SubjectPublicKeyInfo."""
    point = ffi.new("uint8_t[]", lib.CURVE_POINT_MAX)
    if handle := lib.curve_of_key(der, len(der), point):
        curve = Curve(handle)
        return Scalar(curve, ffi.buffer(point, 2 * curve.size)[:])
    header, coordinate = der[:-32], int.from_bytes(der[-32:], "little") % 2**255
    if header == X25519_HEADER:
        return Scalar25519(coordinate, is_hashed=False)
    if header == ED25519_HEADER:
        return Scalar25519((1 + coordinate) * pow(1 - coordinate, P - 2, P), is_hashed=True)
    if RSA_OIDS in der[:20]:  # `cryptography` prints a warning for some other types
        with suppress(ValueError, UnsupportedAlgorithm):
            if isinstance(key := load_der_public_key(der), rsa.RSAPublicKey):
                return Factor(key.public_numbers().n, key.public_numbers().e)
        raise Error("the RSA public key is damaged.")
    raise Error("only an EC, RSA, Ed25519 or X25519 key can be searched for by its public key.")
