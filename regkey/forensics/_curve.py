"""libcrypto's curves. A point is the bytes of x and then y."""

from array import array
from functools import cache, cached_property, partial

from .._errors import Error
from .._values import Handle
from ._arrays import marks_from, random_windows
from ._cffi import ffi, lib


class Curve:
    def __init__(self, handle: Handle) -> None:
        self.handle = ffi.gc(handle, lib.curve_free)
        self.size: int = lib.curve_size(self.handle)
        self.scalar_size: int = lib.curve_scalar_size(self.handle)
        order = ffi.new("uint8_t[]", self.scalar_size)
        lib.curve_order(self.handle, order)
        self.order = int.from_bytes(ffi.buffer(order))

    @cached_property
    def prime(self) -> int | None:
        """That of its field, unless that is binary."""
        prime = ffi.new("uint8_t[]", self.size)
        return int.from_bytes(ffi.buffer(prime)) if lib.curve_prime(self.handle, prime) else None

    def __contains__(self, point: bytes) -> bool:
        return len(point) == 2 * self.size and lib.curve_has(self.handle, point)

    def combine(self, a: int, b: int = 0, point: bytes | None = None) -> bytes | None:
        """a·G + b·point, or None for the point at infinity."""
        total = ffi.new("uint8_t[]", 2 * self.size)
        second = (ffi.NULL, ffi.NULL) if point is None else (self.octets(b), point)
        finite = lib.curve_combine(self.handle, self.octets(a), *second, total)
        return bytes(total) if finite else None

    def commitment(self, k: int) -> int:
        """The x of k·G, which is what a signature shows of its nonce k."""
        return int.from_bytes((self.combine(k) or b"")[: self.size])

    def octets(self, scalar: int) -> bytes:
        return (scalar % self.order).to_bytes(self.scalar_size)

    def mark(self, x: bytes) -> int:
        """The short name that curve.h gives a point, from its x or from all of it."""
        return int.from_bytes(x[self.size - 8 : self.size])

    def sweep_for(self, points: list[bytes], width: int) -> Handle:
        sweep = lib.sweep_new(self.handle, width, b"".join(points), len(points))
        if not sweep:
            raise Error("the key's curve is too big to be searched on, or memory is short.")
        return ffi.gc(sweep, lib.sweep_free)

    def mark_multiples(self, windows: bytes) -> "array[int]":
        """The mark of v·G for each little-endian v."""
        count = len(windows) // self.size
        return marks_from(partial(lib.sweep_mark, self._any_sweep, windows, count), count)

    def mark_neighbours(self, xs: bytes, point: bytes) -> "array[int]":
        count = len(xs) // self.size
        return marks_from(
            partial(lib.curve_mark_neighbours, self.handle, xs, count, point), 2 * count
        )

    @cached_property
    def _any_sweep(self) -> Handle:
        return self.sweep_for([], self.size)

    def random_windows(self, data: bytes, step: int) -> "array[int]":
        return random_windows(data, self.size, step)


@cache
def curve_named(name: str) -> Curve:
    if not (handle := lib.curve_new(name.encode())):
        raise Error(f"the system's OpenSSL lacks the curve {name}.")
    return Curve(handle)


def curve_and_point_in(der: bytes) -> tuple[Curve, bytes] | None:
    """Those of a SubjectPublicKeyInfo, or None if it is no EC key."""
    point = ffi.new("uint8_t[]", lib.CURVE_POINT_MAX)
    if not (handle := lib.curve_of_key(der, len(der), point)):
        return None
    curve = Curve(handle)
    return curve, ffi.buffer(point, 2 * curve.size)[:]
