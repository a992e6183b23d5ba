"""RSA through the API and the command line, judged by `cryptography` and OpenSSL."""

import hashlib
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from hypothesis import HealthCheck, given, settings

import regkey
from regkey._native import ffi, lib
from tests.support import openssl
from tests.support.keys import oracle
from tests.support.numbers import numbers
from verification.audit import driver
from verification.audit.core import has_rtm
from verification.model.rsa_model import SIZES, RsaKey, header, key_of, write_key_file

from .test_vectors import cavp

MESSAGE = b"a message\n"


def oaep(hash=hashes.SHA256):
    return padding.OAEP(padding.MGF1(hash()), hash(), None)


def pss(hash=hashes.SHA256, salt=padding.PSS.AUTO):
    return padding.PSS(padding.MGF1(hash()), salt)


@pytest.fixture(params=["sealed", "no-tsx"])
def mode(request):
    return request.param


in_every_variant = pytest.mark.parametrize(
    ("variant", "mode"),
    [("avx2", "sealed"), ("ifma", "sealed"), ("avx2", "no-tsx")],
    indirect=True,
)


@pytest.fixture
def wrapped(vault, vault_files):
    """wrapped(key) skips the helper and its checks."""
    master = vault_files.master

    def load(key, mode="sealed", **changes):
        blob = replace(key.wrap(master, mode), **changes)
        return vault.load(write_key_file(Path("key.pem"), master, blob))

    return load


def nist_cases(vectors, bits):
    text = (vectors / "nist-rsa-siggen15.txt").read_text().split(f"[mod = {bits}]")[1].split("[")[0]
    n, e, d = (int(cavp(text, "n")[0][name], 16) for name in "ned")
    cases = cavp(text, "SHAAlg")
    assert len(cases) == 6
    return RsaKey.from_primes(*rsa.rsa_recover_prime_factors(n, e, d), e), cases


@pytest.mark.slow
@pytest.mark.parametrize("bits", SIZES)
@in_every_variant
def test_nist(vectors, variant, vault, bits, mode):
    plain, cases = nist_cases(vectors, bits)
    key = vault.import_key(plain.write_plain(Path("plain")), mode=mode)
    for case in cases:
        assert key.sign(bytes.fromhex(case["Msg"]), hash=case["SHAAlg"]).hex() == case["S"]


@pytest.mark.parametrize(
    "bits", [pytest.param(b, marks=[pytest.mark.slow] * (b > 2048)) for b in SIZES]
)
def test_every_padding_agrees_with_cryptography(wrapped, bits, mode):
    key, theirs = wrapped(key_of(bits), mode), key_of(bits).as_cryptography(Path("plain"))
    for hash in hashes.SHA224, hashes.SHA256, hashes.SHA512, hashes.SHA3_384:
        assert key.sign(MESSAGE, hash=hash.name) == theirs.sign(MESSAGE, padding.PKCS1v15(), hash())
        options = {"hash": hash.name, "padding": "pss"}
        oracle(key).verify(key.sign(MESSAGE, **options), MESSAGE, pss(hash), hash())
        longest = theirs.sign(MESSAGE, pss(hash, padding.PSS.MAX_LENGTH), hash())
        key.public_key().verify(longest, MESSAGE, **options)
    for plaintext in b"", b"\0\0", os.urandom(bits // 8 - 66):
        assert key.decrypt(oracle(key).encrypt(plaintext, oaep())) == plaintext
    assert key.decrypt(oracle(key).encrypt(MESSAGE, oaep(hashes.SHA1)), hash="sha1") == MESSAGE


@pytest.mark.parametrize("bits", [1024, pytest.param(3072, marks=pytest.mark.slow)])
@in_every_variant
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(c=numbers(2**256, 384))
def test_inputs_that_favour_carries(variant, vault, vault_files, bits, mode, c):
    key = key_of(bits)
    blob = key.wrap(vault_files.master, mode)
    for number in c % key.n, key.n - 1 - c % 3, key.p * (c % 3), key.q + c % 3:
        status, output = driver.private_power(vault, blob, number)
        assert (status, pow(output, key.e, key.n)) == (driver.Status.OK, number)


@cache
def prime_from(start, step):
    small = math.factorial(2000)
    sifted = (p for p in count(start, step) if p % 3 == 2 and math.gcd(p, small) == 1)
    return next(p for p in sifted if pow(2, p - 1, p) == 1)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("e", [3, 2**64 - 59])
@pytest.mark.slow
@pytest.mark.parametrize("bits", SIZES)
@pytest.mark.sample("1024")
@in_every_variant
def test_extreme_primes_and_exponents(variant, vault, bits, order, e, mode):
    top = 2 ** (bits // 2)
    primes = [prime_from(top - 1, -2), prime_from(top // 2 + 2**20 + 1, 2)][::order]
    plain = RsaKey.from_primes(*primes, e)
    key = vault.import_key(plain.write_plain(Path("plain")), mode=mode)
    block = pow(int.from_bytes(key.sign(MESSAGE)), e, plain.n).to_bytes(bits // 8)
    assert block.endswith(hashlib.sha256(MESSAGE).digest())


def test_an_unknown_variant_is_refused(vault_files, monkeypatch):
    monkeypatch.setenv("REGKEY_CPU", "avx3")
    with pytest.raises(regkey.Error, match="REGKEY_CPU can only be avx2"):
        vault_files.open()


def test_generating_saving_and_batches(vault, vault_files):
    vault.generate("rsa-1024").save("key.pem")
    key = vault.load("key.pem")
    assert (key.algorithm, key.mode, "legacy" in repr(key)) == ("rsa-1024", "sealed", True)
    assert regkey.load_public_key("key.pem") == key.public_key()
    messages = [b"%d" % number for number in range(300)]
    assert key.sign_many(messages, threads=8) == list(map(key.sign, messages))
    digest = hashlib.sha256(MESSAGE).digest()
    assert key.sign(digest, prehashed=True) == key.sign(MESSAGE)


def test_the_wrapping_is_the_documented_one(vault, vault_files, mode):
    plain, master = key_of(1024), vault_files.master
    vault.import_key(plain.write_plain(Path("plain")), mode=mode).save("saved.pem")
    expected = write_key_file(Path("expected.pem"), master, plain.wrap(master, mode))
    assert Path("saved.pem").read_text() == expected.read_text()


def test_a_child_signs_while_its_parents_threads_hold_the_arenas(wrapped):
    key = wrapped(key_of(2048), "no-tsx")
    expected = key.sign(MESSAGE)
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(key.sign_many, [MESSAGE] * 300, threads=4)
        for _ in range(5):
            if not (child := os.fork()):
                os._exit(key.sign(MESSAGE) != expected)
            assert os.waitpid(child, 0)[1] == 0
    assert set(busy.result()) == {expected}


@pytest.mark.slow
@pytest.mark.parametrize("bits", SIZES)
def test_a_transaction_on_this_processor(wrapped, bits):
    if not has_rtm():
        pytest.skip("this processor has no working RTM")
    key, info = wrapped(key_of(bits), "transactional"), ffi.new("struct rk_rtm_info[2]")
    lib.rk_rtm_inspect(b"simulated", info)
    try:
        signature = key.sign(MESSAGE)
    except regkey.Error as error:
        signature, refusal = None, str(error)
    lib.rk_rtm_inspect(b"simulated", info + 1)
    before, after = (i.conflicts + i.over_capacity + i.interrupted for i in info)
    if signature is None:
        assert ("aborted every" in refusal, "sealed" in refusal) == (True, True)
        assert after - before >= 1000
        pytest.skip(f"this machine lets no transaction of rsa-{bits} commit")
    oracle(key).verify(signature, MESSAGE, padding.PKCS1v15(), hashes.SHA256())
    assert info[1].committed > info[0].committed + 4


def test_without_rtm_mode_transactional_is_refused(cli, vault_files):
    if has_rtm():
        pytest.skip("this processor has RTM; tests/kernel/test_rsa.py has one without")
    plain, master = key_of(1024), vault_files.master
    write_key_file(Path("key.pem"), master, plain.wrap(master, "transactional"))
    for command in (
        ["keygen", "-a", "rsa-4096", "--mode", "transactional"],
        ["import", plain.write_plain(Path("plain")), "--mode", "transactional"],
        ["sign", "-k", "key.pem", "message"],
    ):
        error = cli.fails(*command, "-o", "out")
        assert ("tsx=on" in error, "--mode sealed" in error, Path("out").exists()) == (
            True,
            True,
            False,
        )
    status = cli("status").stdout.decode()
    assert all(words in status for words in ("absent or off", "0 conflict", "RTM tests:"))


@pytest.mark.parametrize("true_mode", ["sealed", "transactional"])
def test_a_relabelled_key_does_not_authenticate(wrapped, true_mode):
    with pytest.raises(regkey.Error, match="does not authenticate"):
        wrapped(key_of(1024), true_mode, header=header(1024, "no-tsx"))


@pytest.mark.parametrize("half", ["dp", "dq"])
def test_a_faulty_half_releases_nothing(vault, vault_files, wrapped, half, mode):
    faulty = replace(key_of(1024), **{half: getattr(key_of(1024), half) ^ 4})
    with pytest.raises(regkey.Error, match="failed its check"):
        wrapped(faulty, mode).sign(MESSAGE)
    blob = faulty.wrap(vault_files.master, mode)
    assert driver.private_power(vault, blob, 5) == (driver.Status.FAULT, 0)


@pytest.mark.parametrize("part", ["n", "d", "p", "dp", "dq", "q_inverse"])
def test_inconsistent_components(vault, part):
    spoilt = replace(key_of(1024), **{part: getattr(key_of(1024), part) ^ 4})
    with pytest.raises(regkey.Error, match="components are inconsistent"):
        vault.import_key(spoilt.write_plain(Path("plain")), mode="no-tsx")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("bits:1536", "unsupported size of 1536 bits"),
        ("bits:1023", "unsupported size of 1023 bits"),
        ("bits:1024 primes:3", "more than two primes"),
        (f"bits:1024 pubexp:{2**64 + 1}", "more than 64 bits"),
    ],
)
def test_unsupported_keys(vault, options, cause):
    settings = (word for option in options.split() for word in ("-pkeyopt", f"rsa_keygen_{option}"))
    openssl("genpkey", "-algorithm", "RSA", *settings, "-out", "plain")
    with pytest.raises(regkey.Error, match=cause):
        vault.import_key("plain", mode="no-tsx")


def test_every_fault_of_oaep_has_the_one_error(wrapped):
    plain = key_of(1024)
    key, errors = wrapped(plain), set()
    good = pow(int.from_bytes(oracle(key).encrypt(MESSAGE, oaep())), plain.d, plain.n)
    blocks = good | 1 << 1016, good ^ 1, good ^ 1 << 1000, 0
    ciphertexts = [pow(block, plain.e, plain.n).to_bytes(128) for block in blocks]
    for ciphertext in *ciphertexts, oracle(key).encrypt(MESSAGE, padding.PKCS1v15()):
        with pytest.raises(regkey.Error, match="decryption failed") as caught:
            key.decrypt(ciphertext)
        errors.add(str(caught.value))
    assert len(errors) == 1


def test_misuse(vault, wrapped):
    key, ec_key = wrapped(key_of(1024)), vault.generate("ecdh-p256")
    signature, public = key.sign(MESSAGE, padding="pss"), key.public_key()
    for cause, act in {
        "not below the key's modulus": lambda: key.decrypt(key_of(1024).n.to_bytes(128)),
        "exactly 128 bytes": lambda: key.decrypt(bytes(127)),
        "only an RSA key decrypts": lambda: ec_key.decrypt(bytes(128)),
        "only RSA takes a padding": lambda: vault.generate().sign(MESSAGE, padding="pss"),
        "no padding 'oaep'": lambda: key.sign(MESSAGE, padding="oaep"),
        "no DER form": lambda: key.sign(MESSAGE, format="der"),
        "SHA-2 or SHA-3": lambda: key.sign(MESSAGE, hash="sm3"),
        "digest has 32 bytes": lambda: key.sign(bytes(20), prehashed=True),
        "Make one for ECDH": lambda: key.exchange(ec_key.public_key()),
        "and this one for ecdh-p256": lambda: ec_key.exchange(public),
        "no mode 'split'": lambda: vault.generate("rsa-2048", mode="split"),
        "for rsa-1024, not for rsa-2048": lambda: vault.import_key(
            key_of(1024).write_plain(Path("plain")), algorithm="rsa-2048"
        ),
        'padding="pss"': lambda: public.verify(signature, MESSAGE),
        "does not match": lambda: public.verify(signature, b"other", padding="pss"),
        "128 bytes": lambda: public.verify(signature[1:], MESSAGE),
    }.items():
        with pytest.raises(regkey.Error, match=cause):
            act()


@pytest.mark.parametrize("form", ["SubjectPublicKeyInfo", "PKCS1", "OpenSSH"])
def test_public_key_forms(wrapped, form):
    encodings = ["OpenSSH"] if form == "OpenSSH" else ["PEM", "DER"]
    for encoding in encodings:
        chosen = (
            getattr(serialization.Encoding, encoding),
            getattr(serialization.PublicFormat, form),
        )
        Path("public").write_bytes(key_of(1024).public.public_bytes(*chosen))
        assert regkey.load_public_key("public") == wrapped(key_of(1024)).public_key()


def test_the_command_line_with_openssl(cli):
    assert b"in RAM" in cli("keygen", "-a", "rsa-2048", "--mode", "no-tsx", "-o", "key.pem").stderr
    cli("pubkey", "key.pem", "-o", "pub.pem")
    for name in "pkcs1", "pss":
        cli("sign", "-k", "key.pem", "message", "-o", "sig", "--padding", name)
        mode = "-sigopt", f"rsa_padding_mode:{name}"
        openssl("dgst", "-sha256", "-verify", "pub.pem", *mode, "-signature", "sig", "message")
    cli("verify", "-p", "pub.pem", "-s", "sig", "message", "--padding", "pss")

    encrypt = "pkeyutl -encrypt -pubin -inkey pub.pem -pkeyopt rsa_padding_mode:oaep -in message"
    Path("sealed").write_bytes(openssl(*encrypt.split()))
    assert "default is sha1" in cli.fails("decrypt", "-k", "key.pem", "sealed", "-o", "out")
    cli("decrypt", "-k", "key.pem", "sealed", "-o", "out", "--hash", "sha1")
    assert (Path("out").read_bytes(), Path("out").stat().st_mode & 0o777) == (MESSAGE, 0o600)
