"""TLS servers with a RegKey key, and a client that has no provider."""

import os
import re
import signal
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from attacks.harness.secrets import vault_secrets
from benchmarks import nginx
from regkey.experiment import KnownKey, Process

VERSIONS = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3
NAMES = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
SYSTEM_ONLY = pytest.mark.parametrize("release", ["system"], indirect=True)


def fetch(port, version, certificate):
    context = ssl.create_default_context(cafile=certificate)
    context.minimum_version = context.maximum_version = version
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    with context.wrap_socket(connection, server_hostname="localhost") as tls:
        tls.sendall(b"GET / HTTP/1.0\r\n\r\n")
        head, _, body = tls.makefile("rb").read().partition(b"\r\n\r\n")
    assert b" 200 " in head
    return body


@contextmanager
def s_server(provided, options=""):
    """Serves with key.pem and the file `cert`, and gives the port."""
    command = f"openssl s_server -www -accept 127.0.0.1:0 -key key.pem -cert cert {options}"
    with Process(command.split(), ready="ACCEPT", env=provided.environment) as server:
        server.wait_for("\n")
        [port] = re.findall(r"ACCEPT .*:(\d+)", server.output)
        yield int(port)


def shake_hands(provided, options):
    """What the release's own client prints, without the provider. Both sides take the options."""
    with s_server(provided, options) as port:
        return provided.plainly(f"s_client -connect 127.0.0.1:{port} -CAfile cert {options}")


@pytest.mark.parametrize("name", ["ecdsa-p256", "ecdsa-p384", "ed25519"])
def test_s_server(provided, make_key, name):
    make_key(name)
    provided(f"req -x509 -key key.pem {NAMES} -out cert")
    with s_server(provided) as port:
        for version in VERSIONS:
            assert b"s_server" in fetch(port, version, "cert")


def check_memory(server, key, behind, *, exposed):
    """Every worker of an `exposed` server has the key. No process has what is `behind` it."""
    capture = server.process.capture()
    assert not capture.find_values(behind).hits
    if exposed:
        regions = " ".join(hit.region for hit in capture.find(key).hits if hit.whole)
        assert all(f"(pid {worker})" in regions for worker in server.workers())
    else:
        assert (findings := capture.find(key)).complete
        assert not findings.hits


def fetch_from_every_worker(server, version, certificate):
    waiting = server.workers()
    assert waiting
    for _ in range(1000):  # the kernel chooses the worker
        waiting.discard(int(fetch(server.port, version, certificate)))
        if not waiting:
            return
    pytest.fail(f"workers {waiting} never answered")


@SYSTEM_ONLY
@pytest.mark.parametrize("name", ["wrapped", "plain"])
def test_nginx(lab, provided, vault, vault_files, plain, tmp_path, name):
    """The plain key is the control, and shows that ordinary keys work beside the provider."""
    vault.import_key(plain.path).save("wrapped.pem")
    provided(f"req -x509 -key {name}.pem {NAMES} -out {name}.crt")
    key = KnownKey.load(plain.path)
    behind = list(vault_secrets(vault_files.path, vault_files.passphrase))

    with nginx.serving(tmp_path, name, provided.environment) as server:
        for reloaded in False, True:
            if reloaded:
                vault_files.passphrase_file.unlink()  # the vault is open, so it is not asked again
                server.reload()
            for version in VERSIONS:
                fetch_from_every_worker(server, version, f"{name}.crt")
            check_memory(server, key, behind, exposed=name == "plain")


@SYSTEM_ONLY
@pytest.mark.parametrize("as_in_the_manual", [True, False])
def test_nginx_upgrades_its_binary(lab, provided, make_key, tmp_path, as_in_the_manual):
    """Only a daemon does. Without the manual's `env` lines, the new master cannot read the key."""
    make_key()
    provided(f"req -x509 -key key.pem {NAMES} -out key.crt")
    manual = (Path(__file__).parents[2] / "docs/howto/nginx.md").read_text()
    lines = re.findall(r"^env .*\n", manual, re.MULTILINE) if as_in_the_manual else []
    port = nginx.free_port()
    config = nginx.CONFIG.format(workers=1, port=port, name="key", page="$pid")
    Path("key.conf").write_text(config.replace("daemon off;", "".join(lines)))

    def master():
        with suppress(FileNotFoundError, ValueError):
            return int(Path("key.pid").read_text())

    with Process(nginx.command(tmp_path, "key"), ready=master, env=provided.environment) as server:
        old, old_worker = master(), fetch(port, VERSIONS[1], "key.crt")
        os.kill(old, signal.SIGUSR2)
        if not as_in_the_manual:
            server.wait_for("cannot load certificate key")
            return
        server.wait_for(lambda: master() not in (None, old))
        server.wait_for(lambda: fetch(port, VERSIONS[1], "key.crt") != old_worker)


HANDSHAKE = """
import socket, ssl, threading
server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
server.load_cert_chain("cert", "sealed.pem")
ours, theirs = socket.socketpair()
serve = lambda: server.wrap_socket(ours, server_side=True).recv(1)
threading.Thread(target=serve, daemon=True).start()
client = ssl.create_default_context(cafile="cert")
print(client.wrap_socket(theirs, server_hostname="localhost").version())
"""


def test_a_handshake_on_the_kernel_backend(rig):
    request = f"openssl req -x509 -key {rig.keys.directory}/plain.pem {NAMES}"
    certificate = subprocess.check_output(request.split(), text=True)
    rig.run(f"echo '{certificate}' >cert; regkey provider config >openssl.cnf")
    shake = f"OPENSSL_CONF=openssl.cnf REGKEY_BACKEND=kernel python3 -c '{HANDSHAKE}'"
    assert rig.run(shake, user="signer").stdout == "TLSv1.3\n"

    rig.run("regkey lock")
    load = """python3 -c 'import ctypes
c = ctypes.CDLL("libcrypto.so.3"); p = ctypes.c_void_p
c.BIO_new_file.restype = c.BIO_new_fd.restype = p
c.PEM_read_bio_PrivateKey(p(c.BIO_new_file(b"sealed.pem", b"r")), None, None, None)
c.ERR_print_errors(p(c.BIO_new_fd(1, 0)))'"""
    assert (
        "Run `regkey unlock`" in rig.run(f"OPENSSL_CONF=openssl.cnf {load}", user="signer").stdout
    )
