"""`regkey selftest` on the simulated backend. tests/kernel has the module's."""

import json
import os
import socket
import tempfile
from pathlib import Path

import pytest

import regkey
from regkey._algorithms import ALGORITHMS
from regkey.cli import _app, _machine, _selftest
from verification.audit.core import HAS_IFMA

from .samples import SAMPLES

SAMPLE = json.loads((SAMPLES / "selftest-v1.json").read_text())
QUICK_TO_TRY = [name for name, row in ALGORITHMS.items() if row.bits <= 1024]


@pytest.fixture
def report_on(monkeypatch, capsys):
    """The exit status and the report, for these algorithms alone."""

    def run(*names):
        monkeypatch.setattr(_selftest, "ALGORITHMS", {name: ALGORITHMS[name] for name in names})
        return _app.run(["selftest", "--json"]), json.loads(capsys.readouterr().out)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", [QUICK_TO_TRY, pytest.param(ALGORITHMS, marks=pytest.mark.exhaustive)], ids=len
)
def test_it_passes_with_no_vault_and_nothing_changes(report_on, monkeypatch, tmp_path, names):
    monkeypatch.setenv("REGKEY_VAULT", "missing")
    monkeypatch.setenv("REGKEY_PASSPHRASE_FILE", "missing")
    monkeypatch.setenv("REGKEY_CPU", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    status, report = report_on(*names)
    assert (status, report["passed"], list(tmp_path.iterdir())) == (0, True, [])
    private = str(tmp_path), f'"{socket.gethostname()}"'
    assert not [name for name in private if name in json.dumps(report)]

    variants = ["avx2", "avx512-ifma"][: 1 + HAS_IFMA]
    trials = {(t["algorithm"], t["mode"], t["variant"]): t for t in report["trials"]}
    assert set(trials) == {
        (name, mode, variant)
        for name in names
        for mode in ALGORITHMS[name].modes
        for variant in variants
    }
    for trial in (trial for trial in trials.values() if trial["mode"] != "transactional"):
        assert (trial["result"], trial["failed_cpus"]) == ("passed", [])
        assert min(trial["per_second"], trial["interrupts_off_us"]) > 0
    assert set(report["cpus_tested"]) >= os.sched_getaffinity(0)

    assert report.keys() >= SAMPLE.keys()
    assert report["machine"].keys() >= SAMPLE["machine"].keys()
    assert report["trials"][0].keys() >= SAMPLE["trials"][0].keys()


def test_the_sample_report_can_be_read():
    lines = list(_selftest.lines_of(SAMPLE))
    assert (SAMPLE["format"], SAMPLE["version"]) == ("regkey-selftest", 1)
    assert len([line for line in lines if line.split()[3:4] == ["passed"]]) == 23
    assert "nmi on, kdump on" in "".join(lines)
    assert lines[-1] == "PASSED: 23 passed, 4 skipped."


def flipped(result):
    return result[:-1] + bytes([result[-1] ^ 1])


@pytest.mark.parametrize(
    ("algorithm", "method", "spoil", "cause"),
    [
        ("ed25519", "sign", flipped, "does not match"),
        ("ecdsa-p256", "sign_many", lambda group: group[::-1], "does not match"),
        ("x25519", "exchange", lambda _: os.urandom(32), "different secrets"),
        ("ecdh-p256", "exchange", lambda _: bytes(32), "the same secret"),
    ],
)
def test_a_wrong_result_on_one_cpu_fails_it(
    report_on, monkeypatch, algorithm, method, spoil, cause
):
    real, before = getattr(regkey.PrivateKey, method), os.sched_getaffinity(0)

    def faulty(*arguments):
        result = real(*arguments)
        return spoil(result) if os.sched_getaffinity(0) == {max(before)} else result

    monkeypatch.setattr(regkey.PrivateKey, method, faulty)
    status, report = report_on(algorithm)
    assert (status, report["passed"], os.sched_getaffinity(0)) == (1, False, before)
    for trial in report["trials"]:
        assert (trial["result"], trial["failed_cpus"]) == ("failed", [max(before)])
        assert cause in trial["cause"]
    assert f"failed on CPU {max(before)}: " in "\n".join(_selftest.lines_of(report))


def test_the_machines_facts_follow_its_files(monkeypatch):
    files = {
        "/proc/cpuinfo": "model name\t: A CPU\nflags\t\t: fpu fred\nvmx flags\t: hypervisor",
        "/sys/kernel/security/lockdown": "none [integrity] confidentiality",
        "/sys/kernel/kexec_crash_loaded": "1",
    }
    for number, (name, latency) in enumerate([("POLL", "0"), ("C1E", "2"), ("C6", "170")]):
        (state := Path(f"cpu1/cpuidle/state{number}")).mkdir(parents=True)
        files |= {f"{state}/name": name, f"{state}/latency": latency}
    monkeypatch.setattr(_machine, "CPUS", ".")
    monkeypatch.setattr(_machine, "setting", files.get)
    names = "processor", "guest", "lockdown", "fred", "kdump", "deep_idle_states"
    assert [*map(_machine.facts().get, names)] == ["A CPU", False, "integrity", True, True, ["C6"]]
    files.clear()
    assert [*map(_machine.facts().get, names)] == [None, False, None, False, None, []]
