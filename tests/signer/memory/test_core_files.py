"""A signer on the simulated backend leaves no core file, whose notes would hold its registers."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.stage import NOBODY, as_ordinary_user
from verification.audit.core import LIBRARY

pytestmark = pytest.mark.slow

SIGNER = """
import ctypes, os, resource, signal, sys, threading, regkey

def allow_core_files():
    resource.setrlimit(resource.RLIMIT_CORE, 2 * resource.getrlimit(resource.RLIMIT_CORE)[1:])

def become_dumpable():
    ctypes.CDLL(None).prctl(4, ctypes.c_ulong(1))

def sign_in_a_thread():
    def sign():
        while True:
            sign_many([b"m"] * 64)
            signing.set()
    signing, thread = threading.Event(), threading.Thread(target=sign, daemon=True)
    thread.start()
    signing.wait()
    return thread

def fork():
    if child := os.fork():
        os._exit(os.WCOREDUMP(os.waitpid(child, 0)[1]))

allow_core_files()
sign_many = regkey.Vault.ephemeral().generate().sign_many if sys.argv[1:] == ["key"] else len
"""
CRASHES = {
    "abort": "sign_in_a_thread(); os.abort()",
    "a bad address": "sign_in_a_thread(); ctypes.string_at(1)",
    "a signal for the signer": "signal.pthread_kill(sign_in_a_thread().ident, signal.SIGXCPU)\n"
    "signal.pause()",
    "just after raising its limit": "sign_in_a_thread(); allow_core_files(); os.abort()",
    "just after becoming dumpable": "sign_in_a_thread(); become_dumpable(); os.abort()",
    "in a forked child": "fork(); sign_in_a_thread(); os.abort()",
    "as a worker of nginx": "fork(); allow_core_files()\n"
    f"os.geteuid() or os.setuid({NOBODY})\n"
    "become_dumpable(); sign_in_a_thread(); os.abort()",
}


def dumped_core(child):
    """Waits for the crash. A parent that only waited for its child exits with that one's answer."""
    status = os.waitpid(child.pid, 0)[1]
    child.returncode = os.waitstatus_to_exitcode(status)
    for core in Path().glob("core*"):
        core.unlink()
    assert not child.stderr.read()
    return os.WCOREDUMP(status) or child.returncode == 1


@pytest.fixture
def core_files():
    """These tests send no crash to a machine's own collector. tests/kernel has the piped case."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if not pattern.startswith("core") or resource.getrlimit(resource.RLIMIT_CORE)[1] != -1:
        pytest.skip("this machine writes no core files to the working directory")
    Path().chmod(0o777)


@pytest.mark.parametrize("crash", CRASHES.values(), ids=CRASHES)
def test_a_threaded_signer_leaves_no_core_file(core_files, variant, crash):
    def crashes_with_core(*arguments):
        command = [sys.executable, "-c", SIGNER + crash, *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
            return dumped_core(child)

    assert crashes_with_core("no key")
    assert not crashes_with_core("key")


def test_openssl_leaves_no_core_file_once_the_provider_has_a_key(core_files, cli, plain):
    cli("import", plain.path, "-o", "key.pem")
    provider = LIBRARY.with_name("provider.so")
    os.mkfifo("fifo")

    def crashes_with_core(key):
        line = f"openssl dgst -provider default -provider {provider} -sign {key} fifo"
        command = ["sh", "-c", f"ulimit -c unlimited; exec {line}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as child, Path("fifo").open("w"):
            child.send_signal(signal.SIGABRT)
            return dumped_core(child)

    assert crashes_with_core(plain.path)
    assert not crashes_with_core("key.pem")


CAPTURE = """
import os, sys
from regkey.experiment import KnownKey, Process
key = KnownKey.generate("ecdsa-p256")
key.save("plain.pem")
victim = '''
import os, regkey, signal, threading
key = regkey.Vault.ephemeral().import_key("plain.pem")
if os.fork() == 0:
    threading.Thread(target=lambda: [key.sign(b"m") for _ in iter(int, 1)]).start()
    key.sign(b"m")
    print("ready", flush=True)
signal.pause()
'''
with Process([sys.executable, "-c", victim], ready="ready") as signer:
    capture = signer.capture().memory
print(os.geteuid() != 0, capture.find(key).complete, len(capture.find(key).hits))
print(bool(capture.find_values([("its program", victim.encode()[:48])]).hits))
"""


def test_an_ordinary_user_can_still_capture_a_signer():
    assert as_ordinary_user(CAPTURE) == "True True 0\nTrue\n"


ATTEST = """
import ctypes, regkey, threading
from regkey import attest
key = regkey.Vault.ephemeral().generate()
threading.Thread(target=lambda: [key.sign(b"m") for _ in iter(int, 1)], daemon=True).start()
public = attest.init("device")
with attest.serve("device", "socket"):
    quote = attest.quote("socket", b"result", nonce=b"n")
print(public.verify(quote, b"result", nonce=b"n", measurement=attest.measure()))
print("dumpable", ctypes.CDLL(None).prctl(3))
"""


def test_an_ordinary_users_signer_can_still_attest():
    assert as_ordinary_user(ATTEST) == "0\ndumpable 0\n"
