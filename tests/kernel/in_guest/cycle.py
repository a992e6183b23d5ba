"""Loads the module, unlocks it, signs and unloads it, so many times. Prints each signature."""

import subprocess
import sys

from signer import MESSAGE  # type: ignore[import-not-found]
from unlock import unlock  # type: ignore[import-not-found]

import regkey

for _ in range(int(sys.argv[1])):
    subprocess.run(["insmod", "/lab/regkey.ko"], check=True)
    unlock()
    with regkey.Vault.open() as vault:
        print(vault.load("sealed.pem").sign(MESSAGE).hex())
    subprocess.run(["rmmod", "regkey"], check=True)
