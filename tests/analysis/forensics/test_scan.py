"""`regkey scan`, and the two searches behind it."""

import base64
import json
from pathlib import Path
from random import Random

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

import regkey
from regkey.forensics import (
    Chunk,
    Findings,
    Gap,
    Hit,
    find_by_public_key,
    find_key,
    read_dump,
)
from tests import SAMPLES
from tests.support import PEM_SAVED_AS, openssl
from tests.support.keys import plain_key

from . import dumps
from .curves import ORDERS, Published

D = Random(3).getrandbits(255)
KEY = ec.derive_private_key(D, ec.SECP256R1())
NOISE = Random(4).randbytes(5000)


def pem_of(key, encryption=None):
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*encoding, encryption or serialization.NoEncryption())


@pytest.fixture(autouse=True)
def key_files(isolated):
    Path("key.pem").write_bytes(pem_of(KEY))
    Path("pub.pem").write_bytes(openssl("pkey", "-in", "key.pem", "-pubout"))


@pytest.mark.parametrize("search", [("--key", "key.pem"), ("--public-key", "pub.pem")])
def test_the_three_verdicts(cli, search):
    def scan(content, status, *options):
        Path("dump").write_bytes(content)
        output = cli("scan", "dump", *search, *options, status=status).stdout.decode()
        assert f"{D:x}"[:16] not in output
        return output

    leaky = dumps.lime({0x5000: NOISE[:101] + D.to_bytes(32, "little") + NOISE})
    assert "address 0x5065: d, whole, little-endian" in scan(leaky[:-9], 1)
    clean = dumps.lime({0x5000: NOISE + bytes(4096)})
    report = json.loads(scan(clean, 0, "--json"))
    assert (report["verdict"], report["searched"], report["hits"]) == ("clean", 9096, [])
    assert "not searched 9 bytes at 0x737f" in scan(clean[:-9], 3)


def test_standard_input_and_mistakes(cli):
    assert b"FOUND" in cli("scan", "-", "--key", "key.pem", input=pem_of(KEY), status=1).stdout
    assert b"is empty" in cli("scan", "-", "--key", "key.pem", input=b"", status=3).stdout
    assert b"one of --key, --public-key and --secret" in cli("scan", "key.pem", status=2).stderr
    assert b"cannot read missing" in cli("scan", "missing", "--key", "key.pem", status=2).stderr
    assert b"no private key" in cli("scan", "key.pem", "--key", "pub.pem", status=2).stderr


@pytest.mark.slow
def test_the_public_key_finds_its_private_key_in_every_form_and_place():
    big, little = D.to_bytes(32), D.to_bytes(32, "little")
    forms = [
        ("big-endian", big),
        ("little-endian", little),
        ("hex", big.hex().upper().encode()),
        ("little-endian hex", little.hex().encode()),
    ]
    memory, expected = b"", []
    for number in range(1200):  # past the end of the table's rows, and of the room for walks
        form, data = forms[number % len(forms)]
        memory += NOISE[: number % 300] + b"-"
        expected.append((len(memory), form))
        memory += data + b"-"
    cut = expected[500][0] + 7
    text = json.dumps(pem_of(KEY).decode()).encode()
    dump = Chunk(0, memory[:cut]), Chunk(cut, memory[cut:] + big[:31] + b"-" + text)
    *found, in_pem = find_by_public_key(dump, Published("ecdsa-p256", KEY)).hits
    assert [(hit.address, hit.form) for hit in found] == expected
    assert in_pem.form == "base64"


def test_a_key_file_is_found_as_text():
    for text in (
        pem_of(KEY),
        openssl("ec", "-in", "key.pem"),
        openssl("ec", "-in", "key.pem", "-text", "-noout"),
    ):
        assert find_key([Chunk(0, text)], "key.pem").hits
    assert not find_key([Chunk(0, Path("pub.pem").read_bytes())], "key.pem").hits


@pytest.mark.parametrize("saved_as", PEM_SAVED_AS)
def test_the_key_as_users_save_it(saved_as):
    Path("saved.pem").write_bytes(PEM_SAVED_AS[saved_as](pem_of(KEY).decode()))
    assert find_key([Chunk(0, D.to_bytes(32)[5:13])], "saved.pem").hits


def test_an_encrypted_key_and_an_rsa_key():
    key = rsa.generate_private_key(65537, 2048)
    Path("rsa.pem").write_bytes(pem_of(key, serialization.BestAvailableEncryption(b"sesame")))
    Path("passphrase").write_text("sesame\r\n")
    memory = [Chunk(0, key.private_numbers().q.to_bytes(128, "little"))]
    assert [h.secret for h in find_key(memory, "rsa.pem", passphrase_file="passphrase").hits] == [
        "q"
    ]


def test_zeros_in_a_key_are_no_hit_and_a_key_of_nothing_else_is_refused():
    Path("key.pem").write_bytes(pem_of(ec.derive_private_key(D >> 128, ec.SECP256R1())))
    assert not find_key([Chunk(0, bytes(999) + b"0" * 999 + b"A" * 999)], "key.pem").hits
    Path("key.pem").write_bytes(pem_of(ec.derive_private_key(1, ec.SECP256R1())))
    with pytest.raises(regkey.Error, match="too regular"):
        find_key([], "key.pem")


@pytest.mark.slow
@pytest.mark.sample("p256", "k163")
@pytest.mark.parametrize("name", ["ecdsa-p256", "bip340", "sm2", "ecdsa-p384", "ecdh-k163"])
def test_both_searches_find_d_and_its_negative_on_every_curve(vault, name):
    n = ORDERS[name]
    d, size = Random(name).randrange(n), (n.bit_length() + 7) // 8
    public_key = vault.import_key(plain_key(name, d), algorithm=name).public_key()
    memory, expected = b"", []
    for secret, value in ("d", d), ("n - d", n - d), (None, 3 * d % n):
        octets = value.to_bytes(size)
        for data in octets, octets[::-1], octets.hex().encode():
            memory += NOISE[: 700 + len(expected)] + b"-"
            expected += [(len(memory), secret)] if secret else []
            memory += data + b"-"
    dump = [Chunk(0, memory)]
    for findings in find_by_public_key(dump, public_key), find_key(dump, "plain.der"):
        assert [(hit.address, hit.secret) for hit in findings.hits if hit.whole] == expected


def test_a_bip340_key_with_odd_y_is_found_by_its_x(cli):
    keys = (ec.derive_private_key(D + step, ec.SECP256K1()) for step in range(99))
    key = next(key.private_numbers() for key in keys if key.public_key().public_numbers().y % 2)
    Path("x.hex").write_text(f"{key.public_numbers.x:064x}\n")
    Path("dump").write_bytes(NOISE + key.private_value.to_bytes(32))
    report = cli("scan", "dump", "--public-key", "x.hex", "-a", "bip340", status=1).stdout
    assert b"address 0x1388: n - d, whole, big-endian" in report


@pytest.mark.parametrize("sign", [1, -1])
def test_the_order_is_no_hit_for_a_key_that_begins_like_it(sign):
    n = ORDERS["ecdsa-p384"]
    d = sign * (D >> 160) % n
    public = n.to_bytes(48) + n.to_bytes(48, "little") + b"%x" % n
    assert not find_key([Chunk(0, public)], plain_key("ecdsa-p384", d)).hits
    both = [Chunk(0, d.to_bytes(48) + (n - d).to_bytes(48))]
    assert [hit.secret for hit in find_key(both, "plain.der").hits] == ["d", "n - d"]


def test_many_copies_crowd_no_secret_out_of_the_text(cli):
    negative = ORDERS["ecdsa-p256"] - D
    Path("dump").write_bytes(D.to_bytes(32) * 50 + negative.to_bytes(32)[:9])
    assert b"n - d, 9 bytes" in cli("scan", "dump", "--key", "key.pem", status=1).stdout


def test_a_container_is_refused_unless_the_key_lies_plain_in_it(cli):
    Path("dump").write_bytes(base64.encodebytes(NOISE + D.to_bytes(32, "little")))
    assert "dump is text in base64" in cli.fails("scan", "dump", "--key", "key.pem")
    Path("dump").write_bytes(b"PAGEDU64" + NOISE + D.to_bytes(32))
    assert b"Windows crash dump" in cli("scan", "dump", "--key", "key.pem", status=1).stdout


def test_the_json_of_version_1_keeps_its_fields(cli):
    sample = json.loads((SAMPLES / "scan-v1.json").read_text())
    hits, gaps = [Hit(**hit) for hit in sample["hits"]], [Gap(**gap) for gap in sample["gaps"]]
    memory = NOISE[:101] + D.to_bytes(32, "little") + D.to_bytes(32)[:12] + NOISE
    Path("memory.lime").write_bytes(dumps.lime({0x5000: memory})[:-9])
    assert find_key(read_dump("memory.lime"), "key.pem") == Findings(hits, sample["searched"], gaps)
    report = json.loads(cli("scan", "memory.lime", "--key", "key.pem", "--json", status=1).stdout)
    assert report.keys() >= sample.keys()
    assert all(report[name] == sample[name] for name in sample.keys() - {"assumptions"})
