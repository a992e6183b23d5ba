"""Locks and unlocks while two threads sign and a third makes keys. Prints the results as JSON."""

import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from signer import MESSAGE  # type: ignore[import-not-found]
from unlock import unlock  # type: ignore[import-not-found]

import regkey
from regkey._native import checked, lib, pem

vault = regkey.Vault.open()
done = threading.Event()
errors: Counter[str] = Counter()
results: dict[str, list[str]] = {"sealed": [], "split": [], "keys": []}


def repeat(name: str, work: Callable[[], bytes]) -> None:
    while not done.is_set():
        try:
            results[name].append(work().hex())
        except regkey.Error as error:
            errors[str(error)] += 1
            time.sleep(0.005)


def wait_for_more(count: Callable[[], int]) -> None:
    before = count()
    while count() == before:
        time.sleep(0.005)


jobs: dict[str, Callable[[], bytes]] = {
    "sealed": partial(vault.load("sealed.pem").sign, MESSAGE),
    "split": partial(vault.load("split.pem").sign, MESSAGE),
    "keys": lambda: pem(lib.rk_key_to_pem, vault.generate()._handle),
}
threads = [threading.Thread(target=repeat, args=job, daemon=True) for job in jobs.items()]
for thread in threads:
    thread.start()
for _ in range(int(sys.argv[1])):
    wait_for_more(lambda: min(map(len, results.values())))
    checked(lib.rk_kernel_lock())
    wait_for_more(lambda: sum(list(errors.values())))
    unlock()
done.set()
for thread in threads:
    thread.join()
print(json.dumps({**results, "errors": errors}))
