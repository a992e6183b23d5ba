"""A routine's inputs under a set of secrets, with the outputs that the model expects."""

from dataclasses import dataclass
from random import Random

from csrc.core.abi import Io

from ..harness import model
from ..harness.core import Fields, k1_fields, key_fields
from ..harness.model import octets


@dataclass(frozen=True)
class Case:
    master: bytes
    inputs: Fields
    outputs: Fields


def case(job: str, random: Random) -> Case:
    master = model.Master(random.randbytes(32))
    d, k2 = random.randrange(1, model.N), random.randrange(1, model.N)
    seed, digest = random.randbytes(32), random.randbytes(32)
    key = master.wrap(model.SEALED if job == "sign_sealed" else model.SPLIT, d)
    k1 = master.new_k1(key, seed)
    request = {Io.CHECK: master.check, Io.HEADER: key.header, Io.SEED: seed, Io.DIGEST: digest}
    with_key = request | key_fields(master, key)

    def making(blob: model.Blob) -> Fields:
        return {Io.POINT: blob.point, Io.WRAPPED: blob.wrapped}

    match job:
        case "check_value":
            return Case(master.key, {}, {Io.CHECK: master.check})
        case "generate":
            return Case(master.key, request, making(master.generate(key.header, seed)))
        case "import_key":
            return Case(master.key, request | {Io.SCALAR: octets(d)}, making(key))
        case "check_key":
            return Case(master.key, with_key, {})
        case "new_k1":
            return Case(master.key, with_key, k1_fields(k1))
        case "sign_sealed":
            r, s = master.sign_sealed(key, digest, seed)
            return Case(master.key, with_key, {Io.R: octets(r), Io.S: octets(s)})
        case "sign_split":
            r, s = model.ecdsa(d, (master.unwrap(k1, key.tag) + k2) % model.N, digest)
            inputs = with_key | k1_fields(k1) | {Io.SCALAR: octets(k2), Io.R: octets(r)}
            return Case(master.key, inputs, {Io.S: octets(s)})
    raise LookupError(f"there is no case for {job}")
