"""faulty.py ADDRESS: flips a bit there and back, and prints what each step then gives."""

import subprocess
import sys
from collections.abc import Callable

import regkey


def flip() -> None:
    subprocess.run(f"insmod flip.ko address={sys.argv[1]} && rmmod flip", shell=True, check=True)


def report(step: Callable[[], object]) -> None:
    try:
        print(step())
    except regkey.Error as error:
        print(error)


def sign(count: int) -> str:
    for _ in range(count):
        key.public_key().verify(key.sign(b"message"), b"message")
    return "signed"


def unlock() -> str:
    result = subprocess.run([sys.executable, "unlock.py"], capture_output=True, text=True)
    return result.stderr.splitlines()[-1] if result.returncode else "unlocked"


key = regkey.Vault.open().load("sealed.pem")
flip()
report(lambda: sign(5000))
report(unlock)
flip()
report(lambda: sign(1))
report(lambda: subprocess.getoutput("regkey status | grep ^fault"))
report(unlock)
report(lambda: sign(1))
