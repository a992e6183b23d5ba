"""Fixtures for both tests/ and attacks/."""

import os
import subprocess
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import settings

import regkey
from regkey._native import lib
from regkey.bench._test_key import write_test_key
from regkey.lab import KERNELS
from regkey.lab._host import check_host
from tests.support import NO_IFMA
from verification.audit.core import HAS_IFMA, LIBRARY
from verification.audit.in_guest.internals import symbols_in
from verification.audit.rig import Rig, modules
from verification.model import model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests reach into this process through /proc, which a simulated vault would leave to root alone.
lib.rk_begin_inspection()


USUAL_KERNEL = "6.12"  # a test that takes `kernel` runs on the others in `make test-all`
FAILED = pytest.StashKey[bool]()
NO_LAB = "no guest can run here: "


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_rig" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.callspec.params["kernel"]))
        sample = item.get_closest_marker("sample")
        if sample and not any(word in item.callspec.id for word in sample.args):
            item.add_marker("exhaustive")
        if item.get_closest_marker("exhaustive") or {"cli", "lab"} & set(item.fixturenames):
            item.add_marker("slow")


def pytest_runtest_makereport(item, call):
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        item.stash[FAILED] = True


def pytest_terminal_summary(terminalreporter):
    """A green run must not be taken for a test of the module."""
    skipped = terminalreporter.stats.get("skipped", [])
    if left_out := [report for report in skipped if NO_LAB in str(report.longrepr)]:
        terminalreporter.section("the kernel module was NOT tested", yellow=True)
        terminalreporter.line(left_out[0].longrepr[2])
        for file, count in sorted(Counter(report.fspath for report in left_out).items()):
            terminalreporter.line(f"{count:4} left out of {file}")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test can reach the user's own vault or device."""
    for name in ("REGKEY_VAULT", "REGKEY_PASSPHRASE_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REGKEY_BACKEND", "simulated")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@dataclass
class VaultFiles:
    path: Path
    passphrase_file: Path
    passphrase: bytes

    def open(self):
        return regkey.Vault.open(
            self.path, passphrase_file=self.passphrase_file, backend="simulated"
        )

    @property
    def master(self):
        return model.open_vault(self.path, self.passphrase)


@pytest.fixture
def vault_files(tmp_path):
    files = VaultFiles(
        tmp_path / "vault.json", tmp_path / "passphrase", os.urandom(12).hex().encode()
    )
    files.passphrase_file.write_bytes(files.passphrase + b"\n")
    regkey.Vault.create(files.path, passphrase_file=files.passphrase_file, kdf_cost=8).close()
    return files


@pytest.fixture
def vault(vault_files):
    with vault_files.open() as opened:
        yield opened


@pytest.fixture(params=["sealed", "split"])
def mode(request):
    return request.param


@pytest.fixture(params=["avx2", "ifma"])
def variant(request, monkeypatch):
    """Of the core. It holds for the vaults that are opened after it."""
    monkeypatch.setenv("REGKEY_CPU", "avx2" if request.param == "avx2" else "")
    if request.param == "ifma" and not HAS_IFMA:
        pytest.skip(NO_IFMA)
    return request.param


@dataclass
class PlainKey:
    path: Path
    key: object
    d: int

    @property
    def public(self):
        with regkey.Vault.ephemeral() as vault:
            return vault.import_key(self.path).public_key()


@pytest.fixture
def plain(tmp_path):
    d = write_test_key(path := tmp_path / "plain.pem")
    return PlainKey(path, serialization.load_pem_private_key(path.read_bytes(), None), d)


@pytest.fixture(scope="session")
def faults_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).parent / "attacks/harness/faults.c"
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wl,-z,now"]
    wipe = symbols_in(LIBRARY.with_name("regkey-trusted"))["rk_wipe_traces"]
    flags.append(f"-DWIPE_TRACES={wipe.start}")
    subprocess.run(["cc", *flags, "-o", library, source], check=True)
    return library


@pytest.fixture
def inject(faults_library, monkeypatch):
    """inject("disk-full") breaks that in every child started afterwards; inject() mends it."""

    def apply(*faults):
        monkeypatch.setenv("LD_PRELOAD", str(faults_library))
        monkeypatch.setenv("REGKEY_TEST_FAULTS", " ".join(faults))

    return apply


@pytest.fixture(scope="session")
def lab():
    """Skips a test on a machine where no guest can run, except in CI, where the test then fails."""
    try:
        check_host()
    except regkey.Error as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{NO_LAB}{error}")


@pytest.fixture(
    params=[pytest.param(k, marks=[pytest.mark.exhaustive] * (k != USUAL_KERNEL)) for k in KERNELS]
)
def kernel(request, lab):
    return request.param


@pytest.fixture
def boot(kernel, tmp_path_factory):
    """boot() starts a `Rig` for a test that searches its RAM or spoils it, and for no other."""
    with ExitStack() as running:
        yield lambda **options: running.enter_context(
            Rig(tmp_path_factory.mktemp("rig"), kernel, **options)
        )


@pytest.fixture(scope="session")
def idle_rigs():
    """By kernel."""
    yield (rigs := {})
    for rig in rigs.values():
        rig.close()


@pytest.fixture
def shared_rig(kernel, idle_rigs, tmp_path_factory, request):
    """A `Rig` without its module, which one test hands to the next unless it fails."""
    with ExitStack() as unless_handed_on:
        rig = idle_rigs.pop(kernel, None) or Rig(
            tmp_path_factory.mktemp("rig"), kernel, files=modules(kernel, "flip")
        )
        unless_handed_on.enter_context(rig)
        yield rig
        if FAILED not in request.node.stash:
            rig.tidy()
            unless_handed_on.pop_all()
            idle_rigs[kernel] = rig


@pytest.fixture
def rig(shared_rig):
    """The shared guest, with its module freshly loaded and unlocked."""
    shared_rig.load()
    return shared_rig
