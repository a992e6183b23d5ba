from dataclasses import dataclass
from pathlib import Path

import pytest

from regkey import attest


@dataclass
class Service:
    directory: Path
    socket: Path
    public: attest.PublicKey

    def counter_of_a_quote(self):
        quote = attest.quote(self.socket, b"result", nonce=b"nonce")
        options = {"nonce": b"nonce", "measurement": attest.measure()}
        return self.public.verify(quote, b"result", **options)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One server at the default parameters, for the tests that do not end it."""
    directory = tmp_path_factory.mktemp("attest")
    running = Service(directory, directory / "socket", attest.init(directory))
    with attest.serve(directory, running.socket):
        yield running


@pytest.fixture
def measurable(isolated, monkeypatch, request):
    """For a test in which pytest attests: `.venv/bin/pytest` is found only where it was typed."""
    monkeypatch.chdir(request.config.invocation_params.dir)
