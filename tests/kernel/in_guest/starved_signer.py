"""Locks the module while an RSA request waits for a CPU, and prints what became of that request.

The signer has the idle priority, and shares CPU 0 with a busy loop.
"""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from unlock import unlock  # type: ignore[import-not-found]

import regkey
from regkey._native import checked, lib

vault = regkey.Vault.open(backend="kernel")
slow, quick = vault.load("rsa.pem"), vault.load("sealed.pem")
signatures: list[bytes] = []


def sign_until_refused() -> str:
    try:
        while True:
            signatures.append(slow.sign(b""))
    except regkey.Error as error:
        return str(error)


with ThreadPoolExecutor(1) as thread:
    signer = thread.submit(threading.get_native_id).result()
    os.sched_setaffinity(0, {1})
    os.sched_setaffinity(signer, {0})
    busy = subprocess.Popen(["taskset", "-c", "0", "sh", "-c", "while :; do :; done"])
    refusal = thread.submit(sign_until_refused)
    while "rk_sealed_power" not in Path(f"/proc/{signer}/stack").read_text():
        pass
    os.sched_setscheduler(signer, os.SCHED_IDLE, os.sched_param(0))
    before = len(signatures)

    unlock()
    quick.sign(b"")
    checked(lib.rk_kernel_lock())
    busy.kill()
    reason = refusal.result()
    print(f"{len(signatures) - before} signatures, then: {reason}")
