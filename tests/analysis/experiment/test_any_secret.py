"""One interface for every kind: several keys, counts of copies, passphrases, and `scan`."""

import hmac
import json
from hashlib import sha256, sha512
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import regkey
from regkey.experiment import Capture, KnownKey
from regkey.forensics import Chunk, find_secrets

VALUE, SEED, OTHER = (sha256(word).digest() for word in (b"value", b"seed", b"other"))
PHRASE = "quilt marmot 7 vexing oboe zenith plywood"
SIGNER = Ed25519PrivateKey.from_private_bytes(SEED)
SIGNED = b"message", SIGNER.sign(b"message")
WIDE_NONCE = sha512(sha512(SEED).digest()[32:] + b"message").digest()


def memory(*parts):
    return bytes(40).join([b"some text", *parts, b""])


def capture(*parts):
    return Capture([Chunk(0, memory(*parts))])


def secrets_in(findings):
    return {hit.secret for hit in findings.hits}


def test_a_signature_belongs_to_the_key_that_verifies_it():
    keys = [KnownKey.of(VALUE, "aes-256"), *(KnownKey.of(s, "ed25519") for s in (OTHER, SEED))]
    found = capture(WIDE_NONCE, OTHER).find(keys, signatures=[SIGNED])
    assert secrets_in(found) == {"key 2: seed", "key 3: k, not yet reduced"}
    with pytest.raises(regkey.Error, match="signature 0 does not verify.*any of these keys"):
        capture().find(keys[:2], signatures=[SIGNED])
    with pytest.raises(AssertionError, match="key 2: nothing shows"):
        capture().assert_clean(keys[:0:-1], signatures=[SIGNED])
    capture().assert_clean(keys, signatures=[SIGNED], evidence=True)
    with pytest.raises(regkey.Error, match="no key"):
        capture().find([])


def test_a_failure_counts_the_copies_and_says_what_they_give_away():
    leaky = capture(SEED, SEED.hex().encode(), SEED[:12], sha512(SEED).digest()[32:])
    with pytest.raises(AssertionError) as failure:
        leaky.assert_clean(KnownKey.of(SEED, "ed25519"))
    assert "seed: 3 copies, 1 in part. It is the private key" in str(failure.value)
    assert "prefix: 1 copy. It gives the nonce of each signature" in str(failure.value)


def test_a_kind_that_does_not_sign_needs_evidence():
    key = KnownKey.of(VALUE, kind="aes-256")
    with pytest.raises(AssertionError, match="does not sign, so give evidence="):
        capture(OTHER).assert_clean(key)
    capture(OTHER).assert_clean(key, evidence=OTHER)


def test_a_report_claims_only_the_forms_of_its_kind():
    text, signer = (capture().find(key) for key in (KnownKey.of(PHRASE), KnownKey.generate()))
    for word in "Montgomery", "ssh-agent", "nonce":
        assert word not in str(text.forms + text.missed)
        assert word in str(signer.forms + signer.missed)


@pytest.mark.parametrize(("passphrase", "is_sought"), [(PHRASE, True), ("password", False)])
def test_the_passphrase_is_among_a_keys_secrets(passphrase, is_sought):
    encryption = serialization.BestAvailableEncryption(passphrase.encode())
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    Path("key").write_bytes(SIGNER.private_bytes(*formats, encryption))
    Path("passphrase").write_text(passphrase + "\n")
    with pytest.raises(regkey.InvalidKey, match="is an encrypted key"):
        KnownKey.of(Path("key").read_bytes())
    key = KnownKey.load("key", passphrase_file="passphrase")
    found = capture(SEED, passphrase.encode()).find(key)
    assert secrets_in(found) == ({"seed", "passphrase"} if is_sought else {"seed"})
    assert any("passphrase, which is too short" in each for each in found.missed) != is_sought


@pytest.mark.parametrize("find", [find_secrets, Capture.find_values])
def test_named_values_are_a_mapping_or_pairs_of_bytes_or_text(find):
    values = {"a": VALUE, "b": PHRASE, "c": bytearray(SEED), "absent": OTHER}
    leaky = capture(VALUE, PHRASE.encode("utf-16-le"), SEED)
    for given in values, iter(values.items()):
        assert secrets_in(find(leaky, given)) == {"a", "b", "c"}
    with pytest.raises(regkey.Error, match="mine is too common"):
        find(leaky, {"mine": "password"})


def test_hex_digits_may_themselves_be_an_hmac_key():
    Path("key").write_text(VALUE.hex() + "\n")
    key = KnownKey.load("key", algorithm="hmac-sha256")
    for reading in VALUE, VALUE.hex().encode():
        tagged = [(b"m", hmac.digest(reading, b"m", "sha256"))]
        capture().assert_clean(key, signatures=tagged)
        assert capture(bytes(byte ^ 0x36 for byte in reading)).find(key).hits


@pytest.mark.parametrize(
    ("content", "options", "held"),
    [
        (VALUE, [], VALUE),
        (VALUE.hex().encode() + b"\n", ["-a", "aes-256"], VALUE),
        (f"{PHRASE}\r\n".encode("utf-16"), [], PHRASE.encode()),
    ],
    ids=["bytes", "aes", "text"],
)
def test_scan_for_a_secret(cli, content, options, held):
    Path("secret").write_bytes(content)
    scan = "scan", "-", "--secret", "secret", *options, "--json"
    (leak,) = json.loads(cli(*scan, input=memory(held, held), status=1).stdout)["secrets"]
    assert (leak["copies"], leak["whole"]) == (2, 2)
    assert leak["gives_away"].endswith(".")
    assert json.loads(cli(*scan, input=memory(OTHER)).stdout)["secrets"] == []


def test_scan_with_signatures(cli):
    files = {"key": SEED, "m": SIGNED[0], "sig": SIGNED[1], "dump": memory(WIDE_NONCE)}
    for name, content in files.items():
        Path(name).write_bytes(content)
    scan, signed = ("scan", "dump", "--key", "key", "-a", "ed25519"), ("--signature", "m", "sig")
    cli(*scan)
    assert b"k, not yet reduced: 1 copy." in cli(*scan, *signed, status=1).stdout
    refusal = cli(*scan, *signed, "--signature", "key", "sig", status=2).stderr
    assert b"signature 1 does not verify" in refusal
    assert b"with -a" in cli(*scan[:4], status=2).stderr


def test_a_weak_secret_is_refused_before_the_dump_is_read():
    def dump():
        raise AssertionError("the dump was read")
        yield

    for weak in "letmein", b"\1\2\3":
        with pytest.raises(regkey.Error, match="too (short|common)"):
            find_secrets(dump(), {"it": weak})
        with pytest.raises(regkey.Error, match="too (short|common)"):
            KnownKey.of(weak)


@pytest.mark.parametrize("known_key", ["aes-128", "bip39", "ml-dsa-44"], indirect=True)
def test_the_fixtures_serve_every_kind(known_key, known_key_file):
    assert capture(known_key_file.read_bytes()).find(known_key).hits
    assert not capture(OTHER).find(known_key).hits


def test_a_machine_word_that_is_text_by_chance_is_not_refused():
    assert capture(b"Q}the^of").find_values({"limb": b"Q}the^of"}).hits
    with pytest.raises(regkey.Error, match="too common"):
        capture().find_values({"typed": b"password"})
