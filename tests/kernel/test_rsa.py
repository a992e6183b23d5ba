"""RSA on the kernel backend. QEMU has no RTM, so mode transactional is only refused."""

import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from attacks.harness.in_guest.signer import MESSAGE
from attacks.harness.keys import Keys
from attacks.harness.signer import Signer
from tests.signer.algorithms.test_rsa import nist_cases, oaep, pss
from verification.model.rsa_model import SIZES, key_of, write_key_file


def wrapped(key, master, mode):
    return write_key_file(Path("key"), master, key.wrap(master, mode)).read_text()


def run_jobs(rig, jobs):
    """Each job is a key file's text and a list of calls: a method, its input and its options."""
    rig.put("rsa.json", json.dumps(jobs).encode())
    output = rig.run("python3 every_rsa_size.py", user="signer").stdout
    return {
        int(bits): list(map(bytes.fromhex, hexes)) for bits, hexes in json.loads(output).items()
    }


@pytest.mark.parametrize("mode", ["sealed", "no-tsx"])
@pytest.mark.parametrize("bits", SIZES)
@pytest.mark.sample("1024")
def test_nist(vectors, rig, bits, mode):
    key, cases = nist_cases(vectors, bits)
    calls = [("sign", case["Msg"], {"hash": case["SHAAlg"]}) for case in cases]
    results = run_jobs(rig, {bits: (wrapped(key, rig.keys.master, mode), calls)})
    assert [signature.hex() for signature in results[bits]] == [case["S"] for case in cases]


def test_a_starved_signer_holds_up_neither_unlocking_nor_signing_nor_locking(rig):
    """Had one of them waited for the starved request, that would have given its signature."""
    rig.put("rsa.pem", wrapped(key_of(4096), rig.keys.master, "sealed").encode())
    outcome = rig.run("python3 starved_signer.py").stdout
    assert outcome.startswith("0 signatures, then: ")
    assert "locked" in outcome


def test_every_size_agrees_with_cryptography_and_what_ram_holds(boot, tmp_path):
    keys = Keys(tmp_path / "keys")
    rig = boot(
        files={
            "1024.plain": key_of(1024).write_plain(Path("plain")),
            "vault.json": keys.vault,
            "passphrase": keys.directory / "passphrase",
        }
    )
    rig.load()

    def job(key):
        signing = [("sign", b"message".hex(), options) for options in ({}, {"padding": "pss"})]
        decrypting = "decrypt", key.public.encrypt(b"a secret", oaep()).hex(), {}
        return wrapped(key, keys.master, "no-tsx"), [*signing, decrypting]

    results = run_jobs(rig, {bits: job(key_of(bits)) for bits in SIZES})
    for bits in SIZES:
        with_pkcs1, with_pss, decrypted = results[bits]
        key_of(bits).public.verify(with_pkcs1, b"message", padding.PKCS1v15(), hashes.SHA256())
        key_of(bits).public.verify(with_pss, b"message", pss(), hashes.SHA256())
        assert decrypted == b"a secret"
    refusals = rig.run("python3 rsa_without_rtm.py", user="signer").stdout.splitlines()
    assert [("tsx=on" in why, "sealed" in why) for why in refusals] == [(True, True)] * 2
    rig.run("cmp imported.pem 1024.pem")

    # The key is in RAM during an operation, and only then. The master key never is.
    secrets = [secret for bits in SIZES for secret in key_of(bits).secrets(keys.master)]
    power = rig.code_of("rk_core_rsa_4096_private_power")
    arithmetic = power[len(power) // 2 :]
    signer = Signer(rig.guest, "kernel", "4096.pem", cpu=0).go()
    with rig.paused_when(lambda cpus: cpus[0]["rip"] in arithmetic):
        assert rig.found(more=secrets) == {"RSA key"}
        rig.guest.monitor("nmi")
    signer.sign_on(1)
    signer.stop()
    for signature in set(signer.signatures()):
        key_of(4096).public.verify(signature, MESSAGE, padding.PKCS1v15(), hashes.SHA256())
    assert rig.found(more=secrets) == set()
    status = rig.run("regkey status").stdout
    assert "1 runs of the core were cut short" in status
    assert "absent or off" in status
