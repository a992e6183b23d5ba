"""Signing and verifying through the public API, with `cryptography` as the judge."""

import array
import copy
import hashlib
import pickle
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

import regkey
from tests.support.keys import ECDSA, oracle

HASHES = [hashes.SHA224, hashes.SHA256, hashes.SHA384, hashes.SHA512]
HASHES += [hashes.SHA3_256, hashes.SHA3_384, hashes.SHA3_512]


def der_of(raw):
    assert len(raw) == 64
    return utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))


@pytest.mark.parametrize("count", [2_000, pytest.param(100_000, marks=pytest.mark.exhaustive)])
def test_every_signature_verifies_and_is_minimal_der(vault, mode, count):
    key = vault.generate("ecdsa-p256", mode=mode)
    public, messages = oracle(key), [b"%d" % i for i in range(count)]
    signatures = [*map(key.sign, messages[: count // 2]), *key.sign_many(messages[count // 2 :])]
    for signature, message in zip(signatures, messages, strict=True):
        public.verify(signature, message, ECDSA)
        assert signature == utils.encode_dss_signature(*utils.decode_dss_signature(signature))
    assert len({utils.decode_dss_signature(signature)[0] for signature in signatures}) == count


def test_raw_signatures_keep_their_leading_zeros(vault):
    key = vault.generate()
    signatures = key.sign_many([b"m"] * 10_000, format="raw")
    for position in (0, 32):
        short = next(signature for signature in signatures if signature[position] == 0)
        oracle(key).verify(der_of(short), b"m", ECDSA)
        key.public_key().verify(short, b"m", format="raw")


@pytest.mark.parametrize("hash", HASHES)
def test_hashes_in_both_directions(vault, plain, mode, hash):
    key, name = vault.import_key(plain.path, mode=mode), hash.name
    digest = hashlib.new(name, b"m").digest()
    for signature in key.sign(b"m", hash=name), key.sign(digest, prehashed=True):
        plain.key.public_key().verify(signature, b"m", ec.ECDSA(hash()))
    key.public_key().verify(plain.key.sign(b"m", ec.ECDSA(hash())), b"m", hash=name.upper())


@pytest.mark.parametrize("digest", [bytes(32), b"\xff" * 32])
def test_digests_of_zero_and_past_the_order(vault, mode, digest):
    key = vault.generate(mode=mode)
    prehashed = ec.ECDSA(utils.Prehashed(hashes.SHA256()))
    oracle(key).verify(key.sign(digest, prehashed=True), digest, prehashed)


@pytest.mark.parametrize(
    "message",
    [b"", bytearray(b"abc"), memoryview(b"abcdef")[::2], array.array("I", [1, 2]), b"x" * 2**22],
    ids=["empty", "bytearray", "strided view", "array", "large"],
)
def test_anything_like_bytes_is_a_message(vault, message):
    key = vault.generate()
    for signature in key.sign(message), *key.sign_many([message, message]):
        oracle(key).verify(signature, bytes(message), ECDSA)
        key.public_key().verify(signature, message)


@pytest.mark.parametrize(("count", "threads"), [(0, 2), (1, 8), (65, 1), (1000, 3)])
def test_sign_many_keeps_the_order(vault, mode, count, threads):
    key = vault.generate(mode=mode)
    signatures = key.sign_many((b"m" * i for i in range(count)), threads=threads)
    assert len(signatures) == count
    for i, signature in enumerate(signatures):
        oracle(key).verify(signature, b"m" * i, ECDSA)


def test_verify_names_the_cause(vault):
    key = vault.generate()
    der, raw = key.sign(b"m"), key.sign(b"m", format="raw")
    for signature, message, format, cause in [
        (der, b"other", None, "does not match"),
        (vault.generate().sign(b"m"), b"m", None, "does not match"),
        (bytes(64), b"m", "raw", "does not match"),
        (raw, b"m", None, 'format="raw"'),
        (der, b"m", "raw", 'format="der"'),
        (der[:-1], b"m", None, "not binary DER"),
        (der + b"\n", b"m", None, "not binary DER"),
        (der.hex().encode(), b"m", None, "not binary DER"),
        (b"", b"m", None, "not binary DER"),
        (raw[1:], b"m", "raw", "64 bytes"),
    ]:
        with pytest.raises(regkey.InvalidSignature, match=cause):
            key.public_key().verify(signature, message, format=format)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda v, k: v.generate("ed448"), "no algorithm 'ed448'. Choose from: ecdsa-p256"),
        (lambda v, k: v.generate(mode="open"), "no mode 'open'. Choose from: sealed, split"),
        (lambda v, k: v.load("a\0b"), "NUL"),
        (lambda v, k: k.sign(b"", hash="md5"), "'md5' is not supported"),
        (lambda v, k: k.sign(b"", format="pem"), "no signature format 'pem'"),
        (lambda v, k: k.sign(b"", prehashed=True), "1 to 64 bytes"),
        (lambda v, k: k.sign(bytes(65), prehashed=True), "1 to 64 bytes"),
        (lambda v, k: k.sign(bytes(64), prehashed=True, hash="sha256"), "has 32 bytes"),
        (lambda v, k: k.sign_many([b""], threads=0), "threads must be"),
        (lambda v, k: k.sign_many([b"1"] * 999 + [b""], threads=2, prehashed=True), "1 to 64"),
    ],
)
def test_bad_options(vault, call, cause):
    with pytest.raises(regkey.Error, match=cause):
        call(vault, vault.generate())


def test_wrong_types(vault):
    key = vault.generate()
    for call in (
        lambda: key.sign("text"),
        lambda: key.sign(32),
        lambda: key.sign_many(b"one message"),
        lambda: key.sign_many(["text"]),
        lambda: key.sign(b"", hash=hashes.SHA256()),
        lambda: regkey.Vault("vault.json"),
        lambda: pickle.dumps(key),
    ):
        with pytest.raises(TypeError):
            call()


def test_a_key_outlives_the_name_of_its_vault_but_not_its_closing(mode):
    key = regkey.Vault.ephemeral().generate(mode=mode)
    key.public_key().verify(key.sign(b"m"), b"m")
    with regkey.Vault.ephemeral() as vault:
        key = vault.generate(mode=mode)
    for call in (lambda: key.sign(b"m"), vault.generate, lambda: vault.import_key("plain.pem")):
        with pytest.raises(regkey.Error, match="the vault is closed"):
            call()


@pytest.mark.parametrize(
    "algorithm", ["ecdsa-p256", "schnorr-p256", "bip340", "ecdh-k163", "rsa-1024"]
)
def test_only_a_public_key_pickles(vault, algorithm):
    key = vault.generate(algorithm, mode="no-tsx" if algorithm == "rsa-1024" else None)
    assert pickle.loads(pickle.dumps(key.public_key())) == key.public_key()
    for private, cause in (key, "only with its open vault"), (vault, "never enters Python"):
        with pytest.raises(TypeError, match=cause):
            pickle.dumps(private)
        assert copy.copy(private) is private


KEEPS_ITS_ERRORS = """
import gc, regkey
key = regkey.Vault.ephemeral().generate()
for kind in bytes, bytearray, memoryview:
    for call in (
        lambda: key.public_key().verify(kind(b"bad"), kind(b"m")),
        lambda: key.sign(kind(b""), prehashed=True),
        lambda: key.sign_many([kind(b"")], prehashed=True),
        lambda: key.decrypt(kind(b"bad")),
    ):
        try:
            call()
        except regkey.Error as error:
            cycle = [error]
            cycle.append(cycle)
        del cycle
        gc.collect()
"""


def test_an_error_may_be_collected_in_a_cycle():
    result = subprocess.run([sys.executable, "-c", KEEPS_ITS_ERRORS], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_the_public_surface():
    def public(cls):
        return {name for name in vars(cls) if not name.startswith("_")}

    assert public(regkey.PublicKey) == {"algorithm", "to_pem", "verify"}
    assert public(regkey.PrivateKey) == {
        "algorithm",
        "as_cryptography",
        "decrypt",
        "exchange",
        "mode",
        "public_key",
        "save",
        "sign",
        "sign_many",
    }
    assert public(regkey.Vault) == {
        "create",
        "open",
        "ephemeral",
        "backend",
        "generate",
        "import_key",
        "load",
        "close",
    }
