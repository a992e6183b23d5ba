"""Where the token has more than SoftHSM, or less; and its threads and forks."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_ulong, c_void_p, cast, create_string_buffer
from pathlib import Path
from threading import Event

import pytest
from cryptography.hazmat.primitives.asymmetric import padding

from regkey.cli._pkcs11 import MODULE

from .cryptoki import CK, HEADER, Session, Struct, ecdh, encoded, mechanism, oaep, pss, refused
from .judge import (
    MESSAGE,
    SHA256_INFO,
    check_ecdsa,
    digest,
    hash_of,
    octet_string,
    peer_for,
    point_of,
)

pytestmark = pytest.mark.slow

EC, ECDH, RSA = "ecdsa-p256", "ecdh-p256", "rsa-2048"


def test_the_table_has_every_function_in_the_headers_order(module):
    header = subprocess.check_output(
        ["cc", "-E", "-include", HEADER, "-xc", "/dev/null"], text=True
    )
    names = re.findall(r"CK_(C_\w+) \1;", header)[:68]
    module.GetFunctionList(byref(table := c_void_p()))
    version, *functions = (c_ulong * 69).from_address(table.value)
    exported = subprocess.check_output(["nm", "-Dj", "--defined-only", MODULE], text=True)
    assert set(exported.split()) == set(names)
    assert version.to_bytes(8, "little")[:2] == bytes([2, 40])
    assert functions == [cast(getattr(module.library, name), c_void_p).value for name in names]


@pytest.mark.parametrize("name", [EC, "ecdsa-p384", "ecdsa-secp256k1"])
def test_ecdsa(begin, keyring, name):
    session, public = begin(name), keyring.public(name)
    for sign in session.sign, session.sign_in_parts:
        for hash in "SHA224", "SHA256", "SHA384", "SHA512":
            check_ecdsa(public, sign(name, mechanism(f"ECDSA_{hash}"), MESSAGE), hash)
        check_ecdsa(public, sign(name, mechanism("ECDSA_SHA256"), b""), message=b"")
        check_ecdsa(public, sign(name, mechanism("ECDSA"), digest("SHA512") + b"more"), "SHA512")
        for size in 0, 1025:
            with refused("DATA_LEN_RANGE"):
                sign(name, mechanism("ECDSA"), bytes(size))


def test_ed25519(begin, keyring):
    session, plain = begin("ed25519"), keyring.plain("ed25519")
    public = session.one("ed25519", "PUBLIC_KEY")
    assert session.get(public, "EC_PARAMS").hex() == "06032b6570"
    assert session.get(public, "EC_POINT") == octet_string(point_of(plain.public_key()))
    for sign in session.sign, session.sign_in_parts:
        for message in b"", MESSAGE, os.urandom(1_000_003):
            assert sign("ed25519", mechanism("EDDSA"), message) == plain.sign(message)
    assert session.sign("ed25519", mechanism("EDDSA", 0, 0, 0), MESSAGE) == plain.sign(MESSAGE)
    for prehashed_or_with_a_context in (1, 0, 0), (0, 1, b"c"):
        with refused("MECHANISM_PARAM_INVALID"):
            session.sign("ed25519", mechanism("EDDSA", *prehashed_or_with_a_context), MESSAGE)
    for size in 2**28, 2**64 - 1:  # which it refuses before it reads a byte
        session.SignInit(mechanism("EDDSA"), session.one("ed25519"))
        session.SignUpdate(b"m", 1)
        with refused("DATA_LEN_RANGE"):
            session.SignUpdate(b"m", size)


def test_x25519(begin, keyring):
    session, (point, shared) = begin("x25519"), peer_for(keyring.public("x25519"))
    public = session.one("x25519", "PUBLIC_KEY")
    assert session.get(public, "KEY_TYPE") == encoded(CK.K_EC_MONTGOMERY)
    assert session.get(public, "EC_PARAMS").hex() == "06032b656e"
    assert session.get(public, "EC_POINT") == octet_string(point_of(keyring.public("x25519")))
    for form in point, octet_string(point):
        assert session.get(session.derive("x25519", ecdh(form)), "VALUE") == shared
    for low_order_or_short in bytes(32), b"\1" + bytes(31), point[1:]:
        with refused("MECHANISM_PARAM_INVALID"):
            session.derive("x25519", ecdh(low_order_or_short))


def test_a_public_keys_uses_mirror_its_private_keys(begin):
    """OpenSC's p11test requires this in its usage_test."""
    uses = {
        EC: [1, 0, 0],
        "ed25519": [1, 0, 0],
        RSA: [1, 1, 0],
        ECDH: [0, 0, 1],
        "x25519": [0, 0, 1],
    }
    session = begin(*uses)
    for name, expected in uses.items():
        private, public = session.one(name), session.one(name, "PUBLIC_KEY")
        assert [session.get(private, use)[0] for use in ("SIGN", "DECRYPT", "DERIVE")] == expected
        assert [session.get(public, use)[0] for use in ("VERIFY", "ENCRYPT", "DERIVE")] == expected


def test_pss_takes_its_salt_and_mask_as_given(begin, keyring):
    session = begin(RSA)
    for salt in 0, 222:
        signature = session.sign_in_parts(
            RSA, pss("RSA_PKCS_PSS", mask="SHA512", salt=salt), digest()
        )
        how = padding.PSS(padding.MGF1(hash_of("SHA512")), salt)
        keyring.public(RSA).verify(signature, MESSAGE, how, hash_of("SHA256"))


def test_signatures_that_are_refused(begin):
    session, info = begin(EC, ECDH, RSA), SHA256_INFO + digest()
    bare, sha1 = mechanism("RSA_PKCS"), bytes.fromhex("3021300906052b0e03021a05000414") + bytes(20)
    for code, cases in {
        "MECHANISM_INVALID": [(RSA, mechanism(n), b"m") for n in ("RSA_X_509", "SHA1_RSA_PKCS")],
        "KEY_FUNCTION_NOT_PERMITTED": [(ECDH, mechanism("ECDSA"), b"m")],
        "KEY_TYPE_INCONSISTENT": [(RSA, mechanism("ECDSA"), b"m"), (EC, mechanism("EDDSA"), b"m")],
        "MECHANISM_PARAM_INVALID": [
            (EC, mechanism("ECDSA", 1), b"m"),
            (RSA, mechanism("RSA_PKCS_PSS"), digest()),
            (RSA, pss("SHA384_RSA_PKCS_PSS"), b"m"),
            (RSA, pss("RSA_PKCS_PSS", "SHA_1", "SHA1", 20), bytes(20)),
            *((RSA, pss("RSA_PKCS_PSS", salt=salt), digest()) for salt in (223, 2**64 - 1)),
        ],
        "DATA_LEN_RANGE": [(RSA, pss("RSA_PKCS_PSS"), bytes(31)), (RSA, bare, bytes(246))],
        "DATA_INVALID": [
            (RSA, bare, data)
            for data in (b"", digest(), sha1, info + b"\0", info[:-1], b"\x30\x81" + info[1:])
        ],
    }.items():
        for case in cases:
            with refused(code):
                session.sign(*case)
    with refused("KEY_HANDLE_INVALID"):
        session.SignInit(bare, 0)
    session.SignInit(mechanism("ECDSA_SHA256"), session.one(EC))
    session.SignUpdate(b"m", 1)
    with refused("OPERATION_ACTIVE"):
        session.output(session.Sign, b"m", 1)
    assert session.sign(RSA, bare, info)  # each failure ended its operation


def test_oaep_with_other_hashes_and_a_label(begin, keyring):
    session, how = begin(RSA), oaep("SHA256", "SHA384", b"label")
    theirs = padding.OAEP(padding.MGF1(hash_of("SHA384")), hash_of("SHA256"), b"label")
    for message in b"", MESSAGE:
        box = keyring.public(RSA).encrypt(message, theirs)
        assert session.decrypt(RSA, how, box) == message
    session.DecryptInit(how, session.one(RSA))
    with refused("BUFFER_TOO_SMALL"):
        session.Decrypt(box, 256, out := create_string_buffer(99), byref(size := c_ulong(3)))
    session.Decrypt(box, 256, out, byref(size))
    assert out[: size.value] == MESSAGE
    for code, *case in [
        ("ENCRYPTED_DATA_INVALID", oaep("SHA256", "SHA384", b"other"), box),
        ("ENCRYPTED_DATA_INVALID", how, bytes(256)),
        ("ENCRYPTED_DATA_INVALID", how, 256 * b"\xff"),
        ("ENCRYPTED_DATA_LEN_RANGE", how, box[1:]),
        ("MECHANISM_PARAM_INVALID", oaep("MD5"), box),
        ("MECHANISM_INVALID", mechanism("RSA_PKCS"), box),
        ("MECHANISM_INVALID", mechanism("RSA_X_509"), box),
    ]:
        with refused(code):
            session.decrypt(RSA, *case)


def test_derivations_that_are_refused(begin, keyring):
    session, (point, _) = begin(EC, ECDH), peer_for(keyring.public(ECDH))
    off_curve = point[:-1] + bytes([point[-1] ^ 1])
    for bad in off_curve, point[:-1], b"\0", octet_string(b"\0"), octet_string(b""):
        with refused("MECHANISM_PARAM_INVALID"):
            session.derive(ECDH, ecdh(bad))
    with refused("MECHANISM_PARAM_INVALID"):
        session.derive(ECDH, ecdh(point, kdf="SHA256_KDF"))
    with refused("KEY_FUNCTION_NOT_PERMITTED"):
        session.derive(EC, ecdh(point))
    for code, wish in [
        ("TOKEN_WRITE_PROTECTED", {"TOKEN": True}),
        ("TEMPLATE_INCONSISTENT", {"VALUE_LEN": 33}),
        ("TEMPLATE_INCONSISTENT", {"CLASS": CK.O_PRIVATE_KEY}),
        ("TEMPLATE_INCONSISTENT", {"KEY_TYPE": CK.K_AES, "VALUE_LEN": 5}),
        ("ATTRIBUTE_VALUE_INVALID", {"VALUE_LEN": b"\1"}),
        ("ATTRIBUTE_READ_ONLY", {"VALUE": b"mine"}),
        ("ATTRIBUTE_TYPE_INVALID", {"MODULUS": b"\1"}),
    ]:
        with refused(code):
            session.derive(ECDH, ecdh(point), **wish)
    assert session.labels("SECRET_KEY") == []


def test_both_forms_of_ecdh_on_a_curve_with_a_cofactor(begin, keyring):
    ours, theirs = (keyring.vault.generate("ecdh-k163") for _ in range(2))
    ours.save("keys/ours.pem")
    theirs.save("keys/theirs.pem")
    session = begin()
    point = session.get(session.one("theirs", "PUBLIC_KEY"), "EC_POINT")
    for name, cofactor in ("ECDH1_DERIVE", False), ("ECDH1_COFACTOR_DERIVE", True):
        shared = theirs.exchange(ours.public_key(), cofactor=cofactor)
        assert session.get(session.derive("ours", ecdh(point, name)), "VALUE") == shared


def test_what_is_not_offered_has_its_own_code(begin, module):
    session = begin(RSA)
    key, room = session.one(RSA), create_string_buffer(99)
    for code, calls in {
        "FUNCTION_NOT_SUPPORTED": [
            ("VerifyInit", mechanism("RSA_PKCS"), key),
            ("WrapKey", oaep(), key, key, room, room),
            ("GenerateKeyPair", mechanism("EC_KEY_PAIR_GEN"), None, 0, None, 0, room, room),
        ],
        "ACTION_PROHIBITED": [
            ("DestroyObject", key),
            ("SetAttributeValue", key, Struct(CK.A_EXTRACTABLE, b"\1", 1), 1),
            ("CopyObject", key, None, 0, room),
        ],
        "RANDOM_NO_RNG": [("GenerateRandom", room, 9)],
        "USER_TYPE_INVALID": [("Login", CK.U_SO, None, 0)],
        "USER_NOT_LOGGED_IN": [("Logout",)],
    }.items():
        for name, *arguments in calls:
            with refused(code):
                getattr(session, name)(*arguments)
    with refused("CANT_LOCK"):
        module.Initialize(Struct(1, 1, 1, 1, 0, 0))


def test_any_pin_will_do(begin):
    session = begin()
    for pin in (None, 0), (b"", 0), (b"wrong", 5):
        session.Login(CK.U_USER, *pin)
        session.Logout()


def in_a_child(work):
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0) == (child, 0)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_forks_while_threads_sign_and_derive(begin, module, keyring):
    inherited, enough, signatures = begin(EC, ECDH), Event(), []
    point, shared = peer_for(keyring.public(ECDH))

    def work(session):
        assert session.get(session.derive(ECDH, ecdh(point)), "VALUE") == shared
        signatures.append(session.sign_in_parts(EC, mechanism("ECDSA_SHA256"), MESSAGE))

    def keep_working():
        while not enough.is_set():
            work(session := Session(module))
            session.CloseSession()

    def child():
        work(inherited)
        module.Initialize(None)
        with refused("SESSION_HANDLE_INVALID"):
            inherited.state()
        with refused("CRYPTOKI_ALREADY_INITIALIZED"):
            module.Initialize(None)
        work(Session(module))
        module.Finalize(None)

    with ThreadPoolExecutor(4) as pool:
        threads = [pool.submit(keep_working) for _ in range(4)]
        try:
            for _ in range(20):
                in_a_child(child)
        finally:
            enough.set()
    assert [thread.result() for thread in threads] == [None] * 4
    work(inherited)
    assert len({signature[:32] for signature in signatures}) == len(signatures)
    for signature in signatures[-100:]:
        check_ecdsa(keyring.public(EC), signature)


def test_a_worker_signs_without_the_files_once_its_parent_has_found_the_key(begin, module, keyring):
    begin(EC).one(EC)

    def worker():
        Path("keys", f"{EC}.pem").unlink()
        os.environ.clear()
        module.Initialize(None)
        check_ecdsa(keyring.public(EC), Session(module).sign(EC, mechanism("ECDSA"), digest()))

    in_a_child(worker)
