"""The two programs that report figures. No speed is asserted here."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regkey
from regkey.bench._measure import Comparison, Contender, Plan, measure


def test_the_demo_finds_the_key_in_openssl_alone(cli, monkeypatch):
    monkeypatch.setenv("REGKEY_VAULT", "missing")
    output = cli("demo", "--keep", "kept").stdout.decode()
    assert re.search(r"private key\W+FOUND, whole\W+not found", output)
    assert re.search(r"signatures a second\W+[\d,]+\W+[\d,]+", output)
    assert "simulated backend" in output
    scans(cli, "kept")


@pytest.mark.slow
def test_the_benchmark_writes_json():
    subprocess.run(
        [sys.executable, "-m", "regkey.bench", "--quick", "--json", "r.json"], check=True
    )
    report = json.loads(Path("r.json").read_text())
    assert report["backend"] == "simulated"
    assert {"sealed, C", "split, C"} < {result["subject"] for result in report["results"]}
    for speedup in (result["speedup"] for result in report["results"]):
        assert 0 < speedup["lower_quartile"] <= speedup["median"] <= speedup["upper_quartile"]


def test_contenders_take_turns_and_a_wrong_result_stops_the_run(vault):
    turns = []
    a, b = (Contender(n, lambda _, n=n: turns.append(n), lambda _: None) for n in "ab")
    measure([Comparison(a, b)], Plan(rounds=3, batch=1))
    assert "".join(turns) == "ab" + "ab" + "ba" + "ab"

    public = vault.generate().public_key()
    cheat = Contender("cheat", lambda _: bytes(64), lambda result: public.verify(result, b""))
    with pytest.raises(regkey.InvalidSignature):
        measure([Comparison(cheat, b)], Plan(rounds=3, batch=1))


def scans(cli, directory):
    for dump, status in ("openssl.lime", 1), ("regkey.lime", 0):
        cli("scan", f"{directory}/{dump}", "--key", f"{directory}/key.pem", status=status)
    assert regkey.load_public_key(f"{directory}/pub.pem").algorithm == "ecdsa-p256"
    assert b"would be lost" in cli("demo", "--keep", directory, status=2).stderr
    shutil.rmtree(directory)


@pytest.mark.exhaustive
def test_the_demo_in_the_lab(cli, lab, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    output = cli("demo", "--lab", "--keep", "kept").stdout.decode()
    assert re.search(r"private key\W+FOUND, whole\W+not found", output)
    assert re.search(r"signer(\W+python3 \(pid \d+){2}", output)
    assert re.search(r"regkey.ko\W+not loaded\W+loaded", output)
    assert re.search(r"the key was in\W+\w+", output)
    scans(cli, "kept")
