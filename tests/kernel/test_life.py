"""The selftest, a rotation and a module that is not loaded, on a machine that has the module."""

import json
import os
from pathlib import Path

import pytest

import regkey
from regkey._algorithms import ALGORITHMS
from verification.model.secrets import vault_secrets

from .test_use import SIGN, fails

# An emulated guest takes long over the larger RSA keys.
SELFTEST_OF = """python3 -c 'from regkey.cli import _selftest as s; import sys
s.ALGORITHMS = {name: s.ALGORITHMS[name] for name in sys.argv[1:]}
sys.exit(s.selftest(as_json=True))' """
OPEN_EACH = """python3 -S -c 'import regkey
for path, backend in (None, "kernel"), ("missing", "auto"), ("vault.json", "auto"):
    try: regkey.Vault.open(path, backend=backend)
    except regkey.Error as error: print(error)'"""
CPU_1 = "/sys/devices/system/cpu/cpu1/online"


def test_the_selftest_fails_for_a_cpu_without_the_master_key(shared_rig):
    rig = shared_rig
    rig.load("without=kdump")
    rig.run(f"echo 0 >{CPU_1} && echo 1 >{CPU_1}")
    result = rig.run(SELFTEST_OF + "ecdsa-p256", user="signer", check=False)
    report = json.loads(result.stdout)
    assert (result.returncode, report["backend"], report["cpus_tested"]) == (1, "kernel", [0, 1])
    assert [trial["result"] for trial in report["trials"]] == ["passed", "passed"]
    assert [fault[:27] for fault in report["faults"]] == ["1 of 2 CPUs lack the master"]
    assert [name for name, on in report["guards"].items() if not on] == ["kdump"]
    assert rig.keys.master.check[:4].hex() not in result.stdout


@pytest.mark.exhaustive
def test_the_whole_selftest_passes(rig):
    report = json.loads(rig.run("regkey selftest --json", user="signer", timeout=1200).stdout)
    assert {(t["algorithm"], t["mode"]): t["result"] for t in report["trials"]} == {
        (name, mode): "skipped" if mode == "transactional" else "passed"
        for name, row in ALGORITHMS.items()
        for mode in row.modes
    }
    assert all(report["guards"].values())
    assert [report["machine"][fact] for fact in ("guest", "emulated", "rtm")] == [True, True, False]
    assert rig.debug_registers() == [rig.keys.master.key] * 2
    rig.run("regkey lock")
    assert "Run `regkey unlock`" in fails(rig, "regkey selftest")


def test_errors_say_that_the_module_is_installed_but_not_loaded(shared_rig):
    rig, index = shared_rig, "/lib/modules/$(uname -r)"
    rig.run(f"mkdir -p {index} && echo updates/dkms/regkey.ko.xz: >{index}/modules.dep")
    try:
        installed = rig.run(OPEN_EACH).stdout.splitlines()
    finally:
        rig.run(f"rm {index}/modules.dep")
    assert ["installed, but not loaded. Run `modprobe" in line for line in installed] == [True] * 3
    absent = rig.run(OPEN_EACH).stdout.splitlines()
    assert ["installed" in line for line in absent] == [False] * 3


@pytest.mark.exhaustive
def test_ram_holds_nothing_after_a_rotation_and_an_export(boot, faults_library):
    Path("new.txt").write_bytes(second := os.urandom(12).hex().encode())
    regkey.Vault.create("new.json", passphrase=second, kdf_cost=8).close()
    files = {name: Path(name).absolute() for name in ("new.json", "new.txt")}
    rig = boot(files={**files, "faults.so": faults_library})
    new = [(f"new {name}", value) for name, value in vault_secrets(Path("new.json"), second)]
    rewrap = "regkey rewrap --vault vault.json --to new.json --to-passphrase-file new.txt"
    export = "regkey export sealed.pem --vault new.json --key-passphrase-file passphrase -o key.p8"
    rig.load()

    # Being allowed to sign is not enough.
    rig.run(SIGN, user="signer")
    assert "passphrase is needed" in fails(rig, f"{rewrap} sealed.pem -o taken.pem", "signer")
    assert "only root can keep" in fails(rig, f"{rewrap} sealed.pem --in-place", "signer")

    rig.run(f"{rewrap} sealed.pem --in-place --passphrase-file passphrase")
    assert rig.found(more=new) == set()
    rig.run(f"{export} --passphrase-file new.txt")
    assert rig.found(more=new) == set()

    assert "belongs to another vault" in fails(rig, SIGN, "signer")
    rig.run(f"regkey lock && regkey unlock --vault new.json --passphrase-file new.txt && {SIGN}")
    rig.keys.public.verify(rig.guest.read("/tmp/signature"), rig.guest.read("unlock.py"))

    # Whether a freed page is soon used again is luck, so these two helpers keep theirs.
    def found_at_exit(faults, output):
        preload = f"LD_PRELOAD=$PWD/faults.so REGKEY_TEST_FAULTS=stops-at-exit,{faults}"
        line = f"{preload} {rewrap} split.pem -o {output} --passphrase-file passphrase"
        group = rig.guest.start(line)
        rig.run(f"until grep -qs ') T [0-9]* {group} ' /proc/[0-9]*/stat; do sleep 0.05; done")
        found = rig.found(more=new)
        rig.run(f"kill -CONT -{group}; until [ -e {output} ]; do sleep 0.05; done")
        return found

    assert found_at_exit("", "careful.pem") == set()
    careless = found_at_exit("no-wiping,keys-not-freed", "careless.pem")
    assert careless >= {"d", "master key", "new master key"}
