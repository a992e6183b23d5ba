"""What the specification asks of any token. SoftHSM, with the same keys, must agree."""

import os
from ctypes import addressof, byref, c_ulong, create_string_buffer

import pytest
from cryptography.hazmat.primitives.asymmetric import padding

from tests.support.programs import program, run

from .cryptoki import (
    CK,
    UNAVAILABLE,
    Module,
    Session,
    Struct,
    ecdh,
    mechanism,
    oaep,
    pss,
    refused,
    template,
)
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

SOFTHSM = "/usr/lib/softhsm/libsofthsm2.so"
EC, ECDH, RSA = "ecdsa-p256", "ecdh-p256", "rsa-2048"
KEYS = EC, ECDH, RSA
PIN = b"1234", 4


@pytest.fixture(scope="module")
def softhsm_settings(shared_keyring, tmp_path_factory):
    home, tool = tmp_path_factory.mktemp("softhsm"), program("softhsm2-util")
    (settings := home / "softhsm2.conf").write_text(f"directories.tokendir = {home}\n")
    variables = os.environ | {"SOFTHSM2_CONF": str(settings)}
    pins = "--pin", "1234", "--so-pin", "1234"
    run(tool, "--init-token", "--free", "--label", "soft", *pins, env=variables)
    for number, name in enumerate(KEYS):
        where = "--token", "soft", "--pin", "1234", "--label", name, "--id", f"0{number}"
        run(tool, "--import", shared_keyring.plain_file(name), *where, env=variables)
    return settings


@pytest.fixture(params=["regkey", "softhsm"])
def session(request, monkeypatch):
    if request.param == "regkey":
        opened = request.getfixturevalue("begin")(*KEYS)
    else:
        monkeypatch.setenv("SOFTHSM2_CONF", str(request.getfixturevalue("softhsm_settings")))
        (module := Module(SOFTHSM)).Initialize(None)
        opened = Session(module)
    opened.Login(CK.U_USER, *PIN)
    if request.param == "softhsm":  # whose tool imports no key for that
        opened.SetAttributeValue(opened.one(ECDH), *template(DERIVE=True))
    yield opened
    opened.module.Finalize(None)


def test_starting_and_ending(session):
    module = session.module
    with refused("CRYPTOKI_ALREADY_INITIALIZED"):
        module.Initialize(None)
    with refused("ARGUMENTS_BAD"):
        module.Finalize(b"reserved")
    module.Finalize(None)
    for call in module.slots, session.state, lambda: module.Finalize(None):
        with refused("CRYPTOKI_NOT_INITIALIZED"):
            call()
    with refused("ARGUMENTS_BAD"):
        module.Initialize(Struct(1, 0, 0, 0, 0, 0))  # one of the four functions for locking
    module.Initialize(Struct(0, 0, 0, 0, CK.F_OS_LOCKING_OK, 0))
    with refused("SESSION_HANDLE_INVALID"):
        session.state()


def test_slots_and_lists(session):
    module, room = session.module, create_string_buffer(1000)
    for function in module.GetSlotInfo, module.GetTokenInfo:
        with refused("SLOT_ID_INVALID"):
            function(12345, room)
        with refused("ARGUMENTS_BAD"):
            function(session.slot, None)
    with refused("BUFFER_TOO_SMALL"):
        module.GetMechanismList(session.slot, room, byref(size := c_ulong(1)))
    assert size.value == len(module.listing(module.GetMechanismList, session.slot))
    with refused("MECHANISM_INVALID"):
        module.GetMechanismInfo(session.slot, CK.M_IDEA_CBC, room)
    with refused("SESSION_PARALLEL_NOT_SUPPORTED"):
        module.OpenSession(session.slot, 0, None, None, room)
    with refused("NO_EVENT"):
        module.WaitForSlotEvent(CK.F_DONT_BLOCK, room, None)
    with refused("FUNCTION_NOT_PARALLEL"):
        session.GetFunctionStatus()


def test_a_login_is_shared_and_ends_with_the_last_session(session):
    other = Session(session.module)
    assert other.state() == CK.S_RW_USER_FUNCTIONS
    with refused("USER_ALREADY_LOGGED_IN"):
        other.Login(CK.U_USER, *PIN)
    with refused("OPERATION_NOT_INITIALIZED"):
        other.Login(CK.U_CONTEXT_SPECIFIC, *PIN)
    other.Logout()
    assert session.state() == CK.S_RW_PUBLIC_SESSION
    other.Login(CK.U_USER, *PIN)
    other.CloseSession()
    with refused("SESSION_HANDLE_INVALID"):
        other.CloseSession()
    session.module.CloseAllSessions(session.slot)
    assert Session(session.module).state() == CK.S_RW_PUBLIC_SESSION


def test_searching(session):
    assert sorted(session.labels()) == sorted(name.encode() for name in KEYS)
    assert session.find(LABEL=EC[:-1]) == []
    for name in KEYS:
        pair = {session.one(name), session.one(name, "PUBLIC_KEY")}
        assert set(session.find(ID=session.get(session.one(name), "ID"))) == pair
    with refused("OPERATION_NOT_INITIALIZED"):
        session.FindObjectsFinal()
    session.FindObjectsInit(None, 0)
    with refused("OPERATION_ACTIVE"):
        session.FindObjectsInit(*template(LABEL=EC))
    session.FindObjects((c_ulong * 99)(), 99, byref(size := c_ulong()))
    assert size.value == 2 * len(KEYS)


def test_public_numbers(session, shared_keyring):
    curve, rsa = session.one(EC, "PUBLIC_KEY"), session.one(RSA, "PUBLIC_KEY")
    assert session.get(curve, "EC_POINT") == octet_string(point_of(shared_keyring.public(EC)))
    for key in curve, session.one(EC):
        assert session.get(key, "EC_PARAMS").hex() == "06082a8648ce3d030107"
    for key in rsa, session.one(RSA):
        assert session.get(key, "MODULUS") == shared_keyring.public(
            RSA
        ).public_numbers().n.to_bytes(256)
        assert session.get(key, "PUBLIC_EXPONENT") == b"\1\0\1"


def test_private_numbers_are_sensitive(session):
    for name, secrets in (EC, ["VALUE"]), (RSA, ["PRIVATE_EXPONENT", "PRIME_1", "COEFFICIENT"]):
        key = session.one(name)
        assert (session.get(key, "SENSITIVE"), session.get(key, "EXTRACTABLE")) == (b"\1", b"\0")
        for secret in secrets:
            with refused("ATTRIBUTE_SENSITIVE"):
                session.get(key, secret)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("VALUE", "ATTRIBUTE_SENSITIVE"),
        ("PRIME_1", "ATTRIBUTE_TYPE_INVALID"),
        ("CLASS", "BUFFER_TOO_SMALL"),
    ],
)
def test_an_attribute_that_fails_does_not_stop_the_next(session, name, code):
    out = create_string_buffer(99)
    asked = (c_ulong * 6)(
        getattr(CK, f"A_{name}"), addressof(out), 1, CK.A_LABEL, addressof(out), 99
    )
    with refused(code):
        session.GetAttributeValue(session.one(EC), asked, 2)
    assert (asked[2], out[: asked[5]]) == (UNAVAILABLE, EC.encode())
    with refused("OBJECT_HANDLE_INVALID"):
        session.GetAttributeValue(12345678, asked, 2)


def test_signatures(session, shared_keyring):
    for hash in "SHA224", "SHA256", "SHA512":
        signature = session.sign(EC, mechanism("ECDSA"), digest(hash))
        check_ecdsa(shared_keyring.public(EC), signature, hash)
    rsa = shared_keyring.plain(RSA)
    expected = rsa.sign(MESSAGE, padding.PKCS1v15(), hash_of("SHA256"))
    assert session.sign(RSA, mechanism("RSA_PKCS"), SHA256_INFO + digest()) == expected
    for hash in "SHA224", "SHA256", "SHA384", "SHA512":
        expected = rsa.sign(MESSAGE, padding.PKCS1v15(), hash_of(hash))
        salted = padding.PSS(padding.MGF1(hash_of(hash)), 20), hash_of(hash)
        signatures = [session.sign(RSA, pss("RSA_PKCS_PSS", hash, hash, 20), digest(hash))]
        for sign in session.sign, session.sign_in_parts:
            assert sign(RSA, mechanism(f"{hash}_RSA_PKCS"), MESSAGE) == expected
            signatures.append(sign(RSA, pss(f"{hash}_RSA_PKCS_PSS", hash, hash, 20), MESSAGE))
        for signature in signatures:
            rsa.public_key().verify(signature, MESSAGE, *salted)


def test_the_life_of_a_signature(session, shared_keyring):
    key, how, out = session.one(EC), mechanism("ECDSA"), create_string_buffer(99)
    session.SignInit(how, key)
    with refused("OPERATION_ACTIVE"):
        session.SignInit(how, key)
    with refused("BUFFER_TOO_SMALL"):
        session.Sign(digest(), 32, out, byref(size := c_ulong(63)))
    assert (size.value, out.raw) == (64, bytes(99))
    session.Sign(digest(), 32, out, byref(size := c_ulong(99)))
    check_ecdsa(shared_keyring.public(EC), out[: size.value])
    assert out[64:] == bytes(35)
    for call in (
        lambda: session.Sign(digest(), 32, out, byref(size)),
        lambda: session.SignUpdate(b"m", 1),
        lambda: session.SignFinal(out, byref(size)),
    ):
        with refused("OPERATION_NOT_INITIALIZED"):
            call()


def test_what_cannot_sign(session):
    key = session.one(RSA)
    for code, arguments in {
        "ARGUMENTS_BAD": [(None, key)],
        "MECHANISM_INVALID": [(mechanism("IDEA_MAC"), key), (oaep(), key)],
        "KEY_FUNCTION_NOT_PERMITTED": [(mechanism("RSA_PKCS"), session.one(RSA, "PUBLIC_KEY"))],
    }.items():
        for each in arguments:
            with refused(code):
                session.SignInit(*each)


def test_digests(session):
    for hash in "SHA224", "SHA256", "SHA384", "SHA512":
        session.module.GetMechanismInfo(
            session.slot, getattr(CK, f"M_{hash}"), info := (c_ulong * 3)()
        )
        assert info[2] == CK.F_DIGEST
        session.DigestInit(mechanism(hash))
        with refused("OPERATION_ACTIVE"):
            session.DigestInit(mechanism(hash))
        with refused("BUFFER_TOO_SMALL"):
            session.Digest(MESSAGE, len(MESSAGE), create_string_buffer(27), byref(c_ulong(27)))
        assert session.output(session.Digest, MESSAGE, len(MESSAGE)) == digest(hash)
        session.DigestInit(mechanism(hash))
        for part in MESSAGE[:5], b"", MESSAGE[5:]:
            session.DigestUpdate(part, len(part))
        assert session.output(session.DigestFinal) == digest(hash)
    with refused("OPERATION_NOT_INITIALIZED"):
        session.DigestUpdate(b"m", 1)
    with refused("MECHANISM_INVALID"):
        session.DigestInit(mechanism("SHA256_RSA_PKCS"))


def test_oaep(session, shared_keyring):
    sha1 = hash_of("SHA1")
    box = shared_keyring.public(RSA).encrypt(MESSAGE, padding.OAEP(padding.MGF1(sha1), sha1, None))
    assert session.decrypt(RSA, oaep(), box) == MESSAGE
    with refused("OPERATION_NOT_INITIALIZED"):
        session.output(session.Decrypt, box, len(box))


def test_a_derived_secret_lives_as_long_as_its_session(session, shared_keyring):
    point, shared = peer_for(shared_keyring.public(ECDH))
    other = Session(session.module)
    bare, wrapped = (other.derive(ECDH, ecdh(form)) for form in (point, octet_string(point)))
    assert session.get(bare, "VALUE") == session.get(wrapped, "VALUE") == shared
    short = other.derive(ECDH, ecdh(point), KEY_TYPE=CK.K_AES, VALUE_LEN=16, LABEL="short")
    assert session.get(session.one("short", "SECRET_KEY"), "VALUE") == shared[16:]
    for wish in {"SENSITIVE": True}, {"EXTRACTABLE": False}:
        with refused("ATTRIBUTE_SENSITIVE"):
            session.get(other.derive(ECDH, ecdh(point), **wish), "VALUE")
    session.DestroyObject(bare)
    with refused("OBJECT_HANDLE_INVALID"):
        session.get(bare, "VALUE")
    other.CloseSession()
    with refused("OBJECT_HANDLE_INVALID"):
        session.get(short, "VALUE")
