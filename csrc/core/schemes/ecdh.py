"""ECDH: the shared secret is x(d·P), for the peer's point P."""

from ..abi import Io, Mode
from ..algorithms import CurveAlgorithm
from ..arith import koblitz, ladder, on_curve
from ..arith.field import Element, Field
from ..arith.number import publish
from ..asm.routine import Routine
from ..asm.target import AVX2
from ..curves import KoblitzCurve
from ..jobs import Job, on
from ..wrap.master import MasterKey
from .keys import FOR_EVERY_CURVE, open_key


def jobs(algorithm: CurveAlgorithm) -> list[Job]:
    return on(AVX2, *FOR_EVERY_CURVE, exchange)


def exchange(asm: Routine, algorithm: CurveAlgorithm) -> None:
    """S = the secret shared with OTHER_POINT, which is checked before any key is touched."""

    def d() -> Element:
        wrapping_key = MasterKey.proven(asm).wrapping_key(algorithm.header(Mode.SEALED))
        return open_key(Field(asm, curve.n), wrapping_key)

    curve = algorithm.curve
    if isinstance(curve, KoblitzCurve):
        koblitz.check_peer(asm, Io.OTHER_POINT)
        shared = koblitz.multiply_x(d(), Io.OTHER_POINT)
    else:
        on_curve.check_peer(asm, curve, Io.OTHER_POINT)
        shared = ladder.multiply_x(curve, d(), Io.OTHER_POINT)
    publish(asm, asm.io(Io.S), shared)  # the caller's to protect; it says nothing of d
