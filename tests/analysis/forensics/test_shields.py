"""The keys that ssh-agent shields are found from its memory alone."""

import os
import shutil
import struct
import subprocess
from hashlib import sha512
from pathlib import Path
from random import Random

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from regkey.experiment import GuestProcess, KnownKey, Process
from regkey.forensics import Chunk, find_by_public_key, find_key

HEAP = 0x5555_5555_0000
SHIELDED = "big-endian, shielded by OpenSSH"


def heap_with(d):
    """Six pages: the fields, the shielded key, and the prekey."""
    prekey = Random(1).randbytes(1 << 14)
    secret = sha512(prekey).digest()
    cipher = Cipher(algorithms.AES(secret[:32]), modes.CTR(secret[32:48])).encryptor()
    shielded = cipher.update((b"\0\0\0\4type" + d.to_bytes(32)).ljust(96, b"-"))
    fields = struct.pack("<4Q", HEAP + 4064, len(shielded), HEAP + 4160, len(prekey))
    return (fields.rjust(4064, b"\0") + shielded + prekey).ljust(6 * 4096, b"\0")


def forms(findings):
    return [hit.form for hit in findings.hits if hit.whole]


def test_in_a_process(plain):
    heap = heap_with(plain.d)
    for cut in 4040, 4060, 9000:
        dump = [Chunk(HEAP, heap[:cut]), Chunk(HEAP + cut, heap[cut:])]
        assert forms(find_key(dump, plain.path)) == [SHIELDED]
    Path("public.pem").write_bytes(KnownKey.load(plain.path).public_pem())
    assert forms(find_by_public_key(dump, "public.pem")) == [SHIELDED]
    assert not find_key([Chunk(HEAP, heap_with(plain.d // 3))], plain.path).hits


def test_in_physical_memory(plain):
    heap, table, frames = heap_with(plain.d), [0] * 512, [9, 3, 7, 2, 8, 5]
    dump = [Chunk(4096 * frame, heap[4096 * i :][:4096]) for i, frame in enumerate(frames)]
    assert not find_key(dump, plain.path).hits
    for i, frame in enumerate(frames):
        table[HEAP // 4096 % 512 + i] = 1 << 63 | 4096 * frame | 0x67
    dump.append(Chunk(4096 * 20, struct.pack("<512Q", *table)))
    assert forms(find_key(dump, plain.path)) == [SHIELDED]


def test_a_pipe_is_inconclusive(plain, cli):
    result = cli("scan", "-", "--key", plain.path, input=heap_with(plain.d), status=3)
    assert b"a file, not a pipe" in result.stdout


@pytest.mark.parametrize("algorithm", ["ecdsa-p256", "rsa-2048"])
def test_the_real_agent(algorithm, cli):
    if os.geteuid() or not shutil.which("ssh-agent"):
        pytest.skip("it needs ssh-agent, which only root can read")
    key = KnownKey.generate(algorithm)
    with Process(["ssh-agent", "-D", "-a", "socket"], ready="Agent pid") as agent:
        subprocess.run(["env", "SSH_AUTH_SOCK=socket", "ssh-add", key.save("key")], check=True)
        capture = agent.capture()
    assert SHIELDED in forms(capture.find(key))
    assert SHIELDED.encode() in cli("scan", capture.save("core"), "--key", "key", status=1).stdout


@pytest.mark.exhaustive
def test_the_real_agent_in_a_guest(lab, plain):
    """Without randomisation, its heap lies under one page table."""
    script = "echo 0 >/proc/sys/kernel/randomize_va_space; exec ssh-agent -D -a /tmp/socket"
    options = {"files": {"key": plain.path}, "packages": ["openssh-client"]}
    with GuestProcess(["sh", "-c", script], ready="Agent pid", **options) as agent:
        agent.guest.run("chmod 600 key; SSH_AUTH_SOCK=/tmp/socket ssh-add key")
        assert SHIELDED in forms(agent.capture().find(KnownKey.load(plain.path)))
