"""Published known answers. A sealed nonce cannot be chosen, so split mode takes a given k."""

import csv
import hashlib
import json
import re
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.x963kdf import X963KDF

import regkey
from tests.support.keys import plain_key, point_of, public_key_at
from verification.audit.driver import Operation, Request, labelled, submit
from verification.model import model


def cavp(text, first_field):
    cases = re.split(f"(?m)^(?={first_field} =)", text)[1:]
    return [dict(re.findall(r"(\w+) = (\w+)", case)) for case in cases]


def numbers(case, *names):
    return [int(case[name], 16) for name in names]


@pytest.fixture
def s_with_nonce(vault, vault_files):
    def sign(name, d, k, r, digest=bytes(32)):
        row = model.ALGORITHMS[name]
        request = Request(Operation.IMPORT, key=labelled(row.header("split")), scalar=row.octets(d))
        key = submit(vault, request)[1].key
        k1 = submit(vault, Request(Operation.NEW_K1, key=key))[1].k1
        k2 = row.octets((k - vault_files.master.unwrap(k1, key.tag)) % row.n)
        fields = {"scalar": k2, "digest": digest, "r": row.octets(r), "point": row.times_g(k)}
        return int.from_bytes(
            submit(vault, Request(Operation.SIGN_SPLIT, key=key, k1=k1, **fields))[1].s
        )

    return sign


@pytest.mark.slow
@pytest.mark.sample("256-SHA-256", "256-SHA-512", "384-SHA-384")
@pytest.mark.parametrize("hash", ["SHA-256", "SHA-384", "SHA-512"])
@pytest.mark.parametrize("bits", [256, 384])
def test_nist_ecdsa(vectors, vault, s_with_nonce, bits, hash):
    text, name = (vectors / "nist-ecdsa-siggen.txt").read_text(), f"ecdsa-p{bits}"
    cases = cavp(text.split(f"[P-{bits},{hash}]")[1].split("[")[0], "Msg")
    assert len(cases) == 15
    for case in cases:
        d, x, y, k, r, s = numbers(case, "d", "Qx", "Qy", "k", "R", "S")
        row, public, message = (
            model.ALGORITHMS[name],
            public_key_at(name, x, y),
            bytes.fromhex(case["Msg"]),
        )
        key = vault.import_key(plain_key(name, d))
        assert key.public_key() == public
        public.verify(row.octets(r, s), message, hash=hash, format="raw")
        public.verify(key.sign(message, hash=hash), message, hash=hash)
        # The routine that makes a key's point makes a nonce's too.
        assert point_of(vault.import_key(plain_key(name, k)).public_key()).startswith(row.octets(r))
        if bits == 256:
            digest = hashlib.new(hash.replace("-", ""), message).digest()[:32]
            assert s_with_nonce(name, d, k, r, digest) == s


@pytest.mark.slow
@pytest.mark.parametrize(("curve", "count"), [("p256", 10), ("k163", 25)])
def test_nist_cofactor_ecdh(vectors, vault, curve, count):
    name, cases = (
        f"ecdh-{curve}",
        cavp((vectors / f"nist-ecc-cdh-{curve}.txt").read_text(), "COUNT"),
    )
    assert len(cases) == count
    for case in cases:
        key = vault.import_key(plain_key(name, *numbers(case, "dIUT")), algorithm=name)
        assert key.public_key() == public_key_at(name, *numbers(case, "QIUTx", "QIUTy"))
        peer = public_key_at(name, *numbers(case, "QCAVSx", "QCAVSy"))
        assert key.exchange(peer, cofactor=True).hex() == case["ZIUT"]


@pytest.mark.parametrize(("ours", "theirs"), ["UV", "VU"])
def test_gec2(vectors, vault, ours, theirs):
    case = json.loads((vectors / "gec2-sect163k1-ecdh.json").read_text())
    key = vault.import_key(plain_key("ecdh-k163", *numbers(case, f"d{ours}")))
    peer = public_key_at("ecdh-k163", *numbers(case, f"Q{theirs}x", f"Q{theirs}y"))
    assert key.exchange(peer) == bytes.fromhex(case["Z_standard"])
    for form in "standard", "cofactor":
        derived = X963KDF(hashes.SHA1(), 20, None).derive(
            key.exchange(peer, cofactor=form == "cofactor")
        )
        assert derived == bytes.fromhex(case[f"key_{form}"])


def test_sm2(vectors, vault, s_with_nonce):
    case = json.loads((vectors / "sm2-signature-example.json").read_text())
    d, x, y, k, r, s = numbers(case, "d", "Qx", "Qy", "k", "r", "s")
    public, signature = vault.import_key(plain_key("sm2", d)).public_key(), model.octets(r, s)
    assert public == public_key_at("sm2", x, y)
    public.verify(signature, case["message_ascii"].encode(), format="raw")
    public.verify(signature, bytes.fromhex(case["e"]), format="raw", prehashed=True)
    assert s_with_nonce("sm2", d, k, r) == s


def tagged(tag, data):
    return hashlib.sha256(2 * hashlib.sha256(b"BIP0340/" + tag).digest() + data).digest()


def test_bip340(vectors, vault, s_with_nonce):
    cases, row = (
        list(csv.DictReader((vectors / "bip340-test-vectors.csv").read_text().splitlines())),
        model.ALGORITHMS["bip340"],
    )
    assert len(cases) == 19
    for case in cases:
        names = "public key", "aux_rand", "message", "signature"
        x, aux, message, signature = (bytes.fromhex(case[name]) for name in names)
        Path("x.txt").write_text(case["public key"])
        if case["verification result"] == "FALSE":
            with pytest.raises(regkey.Error, match="does not match|no point"):
                regkey.load_public_key("x.txt").verify(signature, message)
            continue
        (public := regkey.load_public_key("x.txt")).verify(signature, message)
        if case["secret key"]:
            d = int(case["secret key"], 16)
            public.verify(
                vault.import_key(plain_key("bip340", d), algorithm="bip340").sign(message), message
            )
            even = row.n - d if row.times_g(d)[-1] & 1 else d
            masked = row.octets(even ^ int.from_bytes(tagged(b"aux", aux)))
            k = int.from_bytes(tagged(b"nonce", masked + x + message)) % row.n
            h = int.from_bytes(tagged(b"challenge", signature[:32] + x + message))
            assert row.octets(s_with_nonce("bip340", d, k, h)) == signature[32:]
