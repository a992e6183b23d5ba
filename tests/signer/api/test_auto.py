"""`auto` means the kernel wherever the module is present, and an error says why it is unusable."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stage import staged

STATE = "/sys/module/regkey/initstate"
INDEX = f"/lib/modules/{os.uname().release}/modules.dep"
NO_MODULES = {"/proc/modules": ""} if Path("/proc/modules").exists() else {}


def keygen(files, hidden, backend):
    if Path("/dev/regkey").exists():
        pytest.skip("`auto` would use the real device")
    prefix = staged(NO_MODULES | files, hidden=["/sys/module", *hidden])
    command = [sys.executable, "-m", "regkey", "keygen", "-o", "key.pem", "--backend", backend]
    return subprocess.run([*prefix, *command], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({STATE: "live\n"}, "missing here. A container or a sandbox"),
        ({STATE: "coming\n"}, "being loaded or unloaded"),
        ({STATE: "going\n"}, "being loaded or unloaded"),
        ({INDEX: "updates/dkms/regkey.ko.xz:\n"}, "installed, but not loaded. Run `modprobe"),
    ],
    ids=["hidden", "coming", "going", "installed"],
)
def test_auto_never_simulates_beside_the_module(cli, files, cause):
    if INDEX in files and not Path("/lib/modules").is_dir():
        pytest.skip("this machine has no /lib/modules to stage; tests/kernel has this case")
    refused = keygen(files, ["/lib/modules"], "auto")
    assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    assert keygen(files, ["/lib/modules"], "simulated").returncode == 0


def test_auto_simulates_without_the_module(cli):
    assert "used the simulated backend" in keygen({}, ["/lib/modules"], "auto").stderr
