"""Post-quantum keys against real libraries: OpenSSL from conda-forge, and `cryptography`."""

import subprocess
import sys
from pathlib import Path

import pytest

import regkey
from regkey.experiment import Capture, KnownKey, Process
from regkey.forensics import Chunk
from regkey.forensics.keys import ml_dsa, ml_kem, registry, slh_dsa
from tests.support.programs import newest, run

LATTICES = [*ml_dsa.SETS, *ml_kem.SETS]
VICTIMS = Path(__file__).parents[1] / "victims"

CRYPTOGRAPHY = """
import pathlib, sys
from cryptography.hazmat.primitives.serialization import load_pem_private_key
key = load_pem_private_key(pathlib.Path(sys.argv[1]).read_bytes(), None)
input("ready")
"""


@pytest.fixture(scope="module", params=["openssl=3.5", "openssl"])
def prefix(request):
    return newest(request.param).parent


@pytest.fixture(scope="module")
def victim(prefix, tmp_path_factory):
    built = tmp_path_factory.mktemp("victim") / "post_quantum"
    paths = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib,-z,now"
    run(
        "cc", "-O1", "-Wall", "-Werror", *paths, "-o", built, VICTIMS / "post_quantum.c", "-lcrypto"
    )
    return built


@pytest.fixture
def openssl(prefix):
    return lambda *arguments: subprocess.check_output([prefix / "bin/openssl", *arguments])


def whole(findings):
    return {(hit.secret, hit.form) for hit in findings.hits if hit.whole}


def held_by_openssl(algorithm):
    """The secrets that OpenSSL's key object holds, each with its form."""
    if algorithm in ml_dsa.SETS:
        vectors = {(name, "packed") for name in ("s1", "s2")}
        return {("seed", "big-endian"), ("K", "big-endian"), *vectors}
    if algorithm in ml_kem.SETS:
        return {("d", "big-endian"), ("z", "big-endian"), ("s", "NTT, 16-bit words, modulo q")}
    return {("SK.seed", "big-endian"), ("SK.prf", "big-endian")}


@pytest.mark.exhaustive
@pytest.mark.parametrize("algorithm", [*LATTICES, "slh-dsa-sha2-128f", "slh-dsa-shake-256f"])
def test_openssl_is_found_until_it_wipes(victim, openssl, algorithm):
    key = KnownKey.generate(algorithm)
    openssl("pkey", "-in", key.save("key.pem"), "-outform", "DER", "-out", "key.der")

    def capture(manner):
        with Process([victim, "key.der", manner], ready="ready") as process:
            signed = [(b"message", path.read_bytes()) for path in Path().glob("signature")]
            return process.capture(), signed

    held, signatures = capture("keep")
    found = whole(held.find(key, signatures=signatures))
    assert found >= held_by_openssl(algorithm)
    assert algorithm not in ml_dsa.SETS or ("s1", "coefficients, modulo q in 4-byte words") in found
    wiped, signatures = capture("wipe")
    wiped.assert_clean(key, signatures=signatures, evidence=key._key.public[-32:])


@pytest.mark.exhaustive
@pytest.mark.parametrize("layout", ["seed-priv", "priv-only", "oqskeypair", "bare-priv"])
@pytest.mark.parametrize("algorithm", LATTICES)
def test_openssl_expands_a_seed_to_the_same_key(openssl, algorithm, layout):
    key = registry.generate(algorithm)
    Path("seed.pem").write_bytes(key.source.content)
    option = f"{algorithm[:6]}.output_formats={layout}"
    openssl("pkey", "-in", "seed.pem", "-provparam", option, "-out", "key.pem")
    written = KnownKey.load("key.pem")._key
    assert (written.expanded, bool(written.seed)) == (key.expanded, layout == "seed-priv")
    assert written.public_pem() == openssl("pkey", "-in", "seed.pem", "-pubout")


@pytest.mark.exhaustive
@pytest.mark.parametrize("algorithm", ["ml-dsa-65", "ml-kem-768", "slh-dsa-sha2-128f"])
def test_a_key_that_openssl_has_encrypted_is_read(openssl, algorithm):
    Path("pw").write_text("vq8Zk3-xw71Lmd-p0Tr5\n")
    openssl("genpkey", "-algorithm", algorithm, "-aes256", "-pass", "file:pw", "-out", "key.pem")
    public = openssl("pkey", "-in", "key.pem", "-passin", "file:pw", "-pubout")
    assert KnownKey.load("key.pem", passphrase_file="pw").public_pem() == public


@pytest.mark.exhaustive
@pytest.mark.parametrize("algorithm", slh_dsa.SETS)
def test_openssl_signs_with_a_new_slh_dsa_key(openssl, algorithm):
    key = KnownKey.generate(algorithm)
    assert openssl("pkey", "-in", key.save("key.pem"), "-pubout") == key.public_pem()
    assert algorithm.encode() in openssl("pkey", "-in", "key.pem", "-text").lower()
    Path("message").write_bytes(b"message")
    signature = openssl("pkeyutl", "-sign", "-inkey", "key.pem", "-in", "message")
    memory = Capture([Chunk(0, signature)])
    memory.assert_clean(key, signatures=[(b"message", signature)])
    with pytest.raises(regkey.Error, match="does not verify"):
        memory.find(key, signatures=[(b"massage", signature)])


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "secret"), [("ml-dsa-65", "s1"), ("ml-kem-768", "s")])
def test_cryptography(algorithm, secret):
    key = KnownKey.generate(algorithm)
    with Process([sys.executable, "-c", CRYPTOGRAPHY, key.save("key.pem")], ready="ready") as held:
        capture = held.capture()
    assert secret in {name for name, _ in whole(capture.find(key))}
    capture.assert_clean(KnownKey.generate(algorithm), signatures=(), evidence=True)
