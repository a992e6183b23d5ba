"""Real libraries leave working values on the stack of a program that has wiped its key."""

import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from regkey.experiment import KnownKey, Process
from regkey.forensics import Role
from tests.support import openssl

pytestmark = pytest.mark.slow

VICTIMS = Path(__file__).parents[1] / "victims"


def compiled(name, *libraries):
    flags = "-O1", "-Wall", "-Werror", "-pthread", "-Wl,-z,now"
    subprocess.run(["cc", *flags, "-o", name, VICTIMS / f"{name}.c", *libraries], check=True)
    return Path(name).absolute()


def numbers_of(key):
    return load_pem_private_key(key.save("key.pem").read_bytes(), None).private_numbers()


def left_by(program, key, content):
    """The hits in the careless victim's memory, once the careful one has proved clean."""
    Path("key").write_bytes(content)
    captures = {}
    for manner in "careless", "careful":
        with Process([program, "key", manner], ready="ready") as victim:
            published = [(b"message", bytes.fromhex(victim.output.split()[0]))]
            captures[manner] = victim.capture().memory  # each scheme here is deterministic
    captures["careful"].assert_clean(key, signatures=published)
    with pytest.raises(AssertionError, match="found"):
        captures["careless"].assert_clean(key, signatures=published)
    return captures["careless"].find(key, signatures=published).hits


def test_libsecp256k1_leaves_a_step_on_the_way_to_s():
    if subprocess.run(
        ["cc", "-E", "-"], input=b"#include <secp256k1.h>", capture_output=True
    ).returncode:
        pytest.skip("libsecp256k1-dev is not installed")
    program = compiled("libsecp256k1_ecdsa", "-lsecp256k1", "-lcrypto")
    key = KnownKey.generate("ecdsa-secp256k1")
    hits = left_by(program, key, numbers_of(key).private_value.to_bytes(32))
    assert any(hit.role is Role.NONCE and "r·d" in hit.secret for hit in hits)


def test_openssl_leaves_a_montgomery_constant_of_a_prime():
    if "avx512ifma" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("OpenSSL keeps these on the stack only on a processor with IFMA")
    if not openssl("version").startswith(b"OpenSSL 3.0."):
        pytest.skip("what OpenSSL leaves on its stack is known only for release 3.0")
    key = KnownKey.generate("rsa-2048")
    it, public = numbers_of(key), numbers_of(key).public_numbers
    fields = public.n, public.e, it.d, it.p, it.q, it.dmp1, it.dmq1, it.iqmp
    content = b"".join(number.to_bytes(256, "little") for number in fields)
    hits = left_by(compiled("openssl_rsa", "-lcrypto"), key, content)
    assert ("2^1040 mod p", "52-bit limbs") in {(hit.secret, hit.form) for hit in hits}


@pytest.mark.exhaustive
def test_k256_leaves_its_nonce_as_signed_digits():
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed")
    subprocess.run(
        ["cargo", "build", "-q"], cwd=shutil.copytree(VICTIMS / "k256", "k256"), check=True
    )
    key = KnownKey.generate("ecdsa-secp256k1")
    d = numbers_of(key).private_value.to_bytes(32)
    hits = left_by(Path("k256/target/debug/k256-ecdsa").absolute(), key, d)
    assert (Role.NONCE, "signed 4-bit digits") in {(hit.role, hit.form) for hit in hits}
