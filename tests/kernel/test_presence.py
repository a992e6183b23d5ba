"""What `auto` means, and what the errors blame, as a real module comes and goes."""

import pytest

OPEN = """python3 -S -c 'import regkey
try: print(regkey.Vault.open("vault.json", passphrase_file="passphrase").backend)
except regkey.Error as error: print(error)'"""

OPEN_DURING_RELOADS = """
(for _ in 1 2 3 4; do until rmmod regkey; do :; done; insmod /lab/regkey.ko; done; touch done) &
python3 -S -c 'import os, regkey
causes = set()
while not os.path.exists("done"):
    try: regkey.Vault.open(backend="kernel").close()
    except regkey.Error as error: causes.add(str(error))
print(*causes, sep="\\n")'"""


def test_auto_means_the_kernel_where_its_device_is_hidden(rig):
    assert rig.run(OPEN).stdout == "kernel\n"
    hidden = rig.run(f"mv /dev/regkey /dev/hidden; {OPEN}; mv /dev/hidden /dev/regkey").stdout
    assert "loaded, but /dev/regkey is missing here" in hidden
    assert rig.run(f"rmmod regkey; {OPEN}").stdout == "simulated\n"


@pytest.mark.exhaustive
def test_a_reload_is_not_blamed_on_a_container(rig):
    causes = rig.run(OPEN_DURING_RELOADS).stdout
    assert "being loaded or unloaded" in causes
    assert "container" not in causes
