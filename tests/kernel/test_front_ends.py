"""The SSH agent and the PKCS#11 module on the kernel backend, for an unprivileged user."""

from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from regkey.cli._pkcs11 import MODULE
from tests.front_ends.agent.client import (
    LIST,
    REFUSED,
    blob_of,
    field,
    identities,
    sign_request,
    verify,
)
from tests.front_ends.pkcs11.judge import check_ecdsa, digest
from tests.support.keys import oracle

CLIENT = """
import _socket, sys
agent = _socket.socket(_socket.AF_UNIX)
agent.connect("/tmp/agent")
agent.sendall(bytes.fromhex(sys.argv[1]))
print(agent.recv(int.from_bytes(agent.recv(4)), _socket.MSG_WAITALL).hex())
"""
# C_FindObjects gives the first object, which is the private key.
CALLER = """
import sys
from ctypes import CDLL, byref, c_ulong, create_string_buffer
module, session, key, size = CDLL(sys.argv[1]), c_ulong(), c_ulong(), c_ulong(64)
ecdsa, out = (c_ulong * 3)(0x1041), create_string_buffer(64)
assert not module.C_Initialize(None) and not module.C_OpenSession(0, 4, 0, 0, byref(session))
assert not module.C_FindObjectsInit(session, None, 0)
assert not module.C_FindObjects(session, byref(key), 1, byref(c_ulong()))
if not module.C_SignInit(session, ecdsa, key):
    module.C_Sign(session, bytes.fromhex(sys.argv[2]), 32, out, byref(size))
print(out.raw.hex())
"""


@pytest.fixture
def agent(rig):
    """Its Ed25519 key's public half, and a function that sends it a request."""
    with rig.keys.open_vault() as vault:
        (key := vault.generate("ed25519")).save("id.pem")
    rig.put("id.pem", Path("id.pem").read_bytes())
    rig.put("client.py", CLIENT.encode())
    rig.guest.start("regkey agent id.pem --socket /tmp/agent", user="signer")
    rig.run("until grep -qE 'Listening|error' /tmp/output; do sleep 0.2; done")

    def ask(request):
        command = f"python3 -S client.py {field(request).hex()}"
        return bytes.fromhex(rig.run(command, user="signer").stdout)

    return oracle(key), ask


def test_an_ssh_signature(agent):
    public, ask = agent
    assert verify(public, b"m", ask(sign_request(blob_of(public), b"m"))) == b"ssh-ed25519"


@pytest.mark.exhaustive
def test_the_agent_outlasts_a_locked_kernel(rig, agent):
    public, ask = agent
    rig.run("regkey lock")
    assert list(identities(ask(LIST))) == [blob_of(public)]
    request = sign_request(blob_of(public), b"m")
    assert ask(request) == REFUSED
    assert b"Run `regkey unlock`" in rig.guest.read("/tmp/output")
    rig.unlock()
    verify(public, b"m", ask(request))


@pytest.mark.exhaustive
@pytest.mark.skipif(not MODULE.exists(), reason="RegKey was built without p11-kit's header")
def test_a_pkcs11_signature_and_none_while_the_kernel_is_locked(rig):
    rig.put("caller.py", CALLER.encode())
    rig.run("mkdir keys && cp sealed.pem keys")
    command = f"REGKEY_KEYS=keys python3 caller.py $(regkey pkcs11 path) {digest().hex()}"
    signature = bytes.fromhex(rig.run(command, user="signer").stdout)
    check_ecdsa(load_pem_public_key(rig.keys.public.to_pem()), signature)
    rig.run("regkey lock")
    locked = rig.run(command, user="signer")
    assert bytes.fromhex(locked.stdout) == bytes(64)
    assert "Run `regkey unlock`" in locked.stderr
