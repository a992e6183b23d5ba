"""The page that holds the master key on the simulated backend, with and without memfd_secret."""

import os
import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PRELUDE = """
import ctypes, os, re, sys, regkey
from pathlib import Path
vault = regkey.Vault.open("vault.json", passphrase_file="passphrase")
key = vault.generate()
maps = Path("/proc/self/maps").read_text()
[page] = (int(at, 16) for at in re.findall(r"(?m)^(\\w+)-.*(?:regkey-master|secretmem)", maps))
"""


@pytest.fixture(params=["secret memory", "no secret memory"])
def either_page(request, inject):
    inject(*["no-secret-memory"] * request.param.startswith("no"))


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", PRELUDE + program], timeout=600)


# What a path-traversal bug would serve, also while the helper holds the key for an import.
READ_EVERY_DESCRIPTOR = """
import threading
def serve(paths):
    for path in paths:
        try:
            os.write(1, os.read(os.open(path, os.O_RDONLY | os.O_NONBLOCK), 64))
        except OSError:
            pass
def files(directory, word=""):
    paths = list(Path(directory).iterdir())
    return [p for p in paths if p.exists() and word in os.readlink(p) and not p.is_fifo()]
os.write(os.memfd_create("control"), b"the control's content")
serve(files("/proc/self/fd") + (files("/proc/self/map_files", "regkey-master") if ROOT else []))
os.mkfifo("fifo")
importing = threading.Thread(target=vault.import_key, args=["fifo"])
importing.start()
with open("fifo", "wb") as fifo:
    serve(files("/proc/self/fd"))
    fifo.write(Path("plain.pem").read_bytes())
importing.join()
"""


def test_no_descriptor_gives_the_master_key(vault_files, plain, either_page):
    served = output_of(f"ROOT = {os.geteuid() == 0}\n{READ_EVERY_DESCRIPTOR}")
    assert served.count(b"the control's content") >= 2
    leaked = vault_files.master.key in served
    assert not leaked


def test_the_page_lies_between_two_that_fault(vault_files, either_page):
    lines = output_of("print(maps)").decode().splitlines()
    [at] = (at for at, line in enumerate(lines) if re.search("regkey-master|secretmem", line))
    below, page, above = (re.split("[- ]", line, maxsplit=2) for line in lines[at - 1 : at + 2])
    assert (below[1], above[0]) == (page[0], page[1])
    assert (below[2][:3], page[2][:3], above[2][:3]) == ("---", "r--", "---")


RELATIVES = """
ours, theirs = os.pipe()
if child := os.fork():
    vault.close()
    os.write(theirs, b".")
    os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
os.read(ours, 1)
key.public_key().verify(key.sign(b"m"), b"m")
details = Path("/proc/self/smaps").read_text().partition(f"{page:x}-")[2]
print("lo" in re.search("VmFlags:.*", details)[0].split() or "secretmem" in details.split("\\n")[0])
"""


def test_a_forked_child_keeps_a_locked_page_when_its_parent_closes(vault_files, either_page):
    assert output_of(RELATIVES) == b"True\n"


# A pipe that was given the page by vmsplice shows what becomes of that very frame of RAM.
WATCH_THE_FRAME = """
def hand_over():
    assert ctypes.CDLL(None).vmsplice(1, (ctypes.c_size_t * 2)(page, 32), 1, 0) == 32
"""
ENDINGS = {
    "close": "hand_over(); vault.close(); os._exit(0)",
    "collected": "hand_over(); del key, vault; os._exit(0)",
    "exit": "hand_over(); ctypes.CDLL(None).exit(0)",
    "the last of two relatives": """
ours, theirs = os.pipe()
if os.fork():
    vault.close(); os.close(theirs); os.wait(); os._exit(0)
os.close(theirs); os.read(ours, 1); key.sign(b"m")
ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), 4096, 3)  # or the pipe counts as a sharer
hand_over(); vault.close(); os._exit(0)
""",
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_an_ordinary_page_is_wiped_by_its_last_user(vault_files, inject, ending):
    def frame_after(program):
        command = [sys.executable, "-c", PRELUDE + WATCH_THE_FRAME + program]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.wait() == 0
            return child.stdout.read()

    inject("no-secret-memory")
    kept = frame_after("hand_over(); os._exit(0)") == vault_files.master.key
    wiped = frame_after(ending) == bytes(32)
    assert (kept, wiped) == (True, True)
