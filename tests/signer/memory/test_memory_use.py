"""Memory does not grow with the number of signatures or the size of a file."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import openssl

pytestmark = pytest.mark.exhaustive
MIB = 2**20

# Reports the peak of this program alone: ru_maxrss would include the process that started it.
MEASURED = """
import atexit, runpy
atexit.register(lambda: print(open("/proc/self/status").read()))
runpy.run_module("regkey", run_name="__main__")
"""


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_stays_flat_over_a_million_signatures(vault, mode):
    key = vault.generate(mode=mode)

    def ten_thousand():
        for _ in range(5000):
            key.sign(b"m")
        key.sign_many([b"m"] * 5000, threads=2)

    for _ in range(5):
        ten_thousand()
    before = resident()
    for _ in range(100):
        ten_thousand()
    print(f"{mode}: grew by {(resident() - before) / 1024:.0f} KiB")
    assert resident() - before < 2 * MIB


def test_a_large_file_is_hashed_as_a_stream(cli):
    def peak(file):
        command = [sys.executable, "-c", MEASURED, "sign", "-k", "key.pem", file, "-o", "sig"]
        return 1024 * int(
            re.search(r"VmHWM:\s*(\d+)", subprocess.check_output(command, text=True))[1]
        )

    cli("keygen", "-o", "key.pem")
    cli("pubkey", "key.pem", "-o", "pub.pem")
    with Path("large").open("wb") as large:
        large.seek(2 * 2**30)
        large.write(b"the end")
    small, large = peak("message"), peak("large")
    print(f"2 GiB took {(large - small) / 1024:.0f} KiB more")
    assert large - small < 50 * MIB
    assert b"Verified OK" in openssl("dgst", "-verify", "pub.pem", "-signature", "sig", "large")
