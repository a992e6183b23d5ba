"""The load beside which sysbench runs. It prints a line once it signs, and goes on until killed.

python -m benchmarks.signer KEY ALGORITHM THREADS RATE     a RATE of 0 is as fast as it can
"""

import os
import sys
import threading
import time
from pathlib import Path

import regkey
from regkey.bench._loops import Loop, openssl_loop, regkey_loop


def loop_for(key: Path, algorithm: str) -> Loop:
    if "REGKEY" not in key.read_text():
        return openssl_loop(key, algorithm)
    if os.environ["REGKEY_BACKEND"] == "kernel":
        return regkey_loop(regkey.Vault.open(backend="kernel").load(key))
    files = os.environ["REGKEY_VAULT"], os.environ["REGKEY_PASSPHRASE_FILE"]
    vault = regkey.Vault.open(files[0], passphrase_file=files[1], backend="simulated")
    return regkey_loop(vault.load(key))


def sign(loop: Loop, rate: int) -> None:
    due = time.monotonic()
    while True:
        loop(1 if rate else 1000)
        if rate:
            due += 1 / rate
            time.sleep(max(0, due - time.monotonic()))


def main(key: str, algorithm: str, threads: str, rate: str) -> None:
    threading.excepthook = lambda _: os._exit(1)  # a dead thread would pass for a light load
    for loop in [loop_for(Path(key), algorithm) for _ in range(int(threads))]:
        threading.Thread(target=sign, args=(loop, int(rate))).start()
    print("signing", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
