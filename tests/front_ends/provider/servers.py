"""Starts TLS servers, fetches from them, and searches their memory."""

import re
import socket
import ssl
from contextlib import contextmanager

import pytest

from regkey.experiment import Process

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
