"""Two attestation servers, with a key each, that are given one socket."""

import socket
from pathlib import Path

import pytest

from regkey import Error, _listener
from regkey.attest._socket import connected, listening


@pytest.mark.parametrize("folder", ["shallow", "deep " * 30], ids=["short path", "long path"])
def test_a_second_server_does_not_take_a_starting_ones_socket_for_dead(monkeypatch, folder):
    (path := Path(folder, "socket")).parent.mkdir()
    listen = socket.socket.listen

    def interrupted(listener, *backlog):
        monkeypatch.setattr(socket.socket, "listen", listen)
        with pytest.raises(Error, match="flock"), listening(path):
            pass
        listen(listener, *backlog)

    monkeypatch.setattr(_listener, "LOCK_TRIES", 1)
    monkeypatch.setattr(socket.socket, "listen", interrupted)
    with listening(path) as first, connected(path):
        first.accept()[0].close()


def test_the_umask_gives_the_socket_its_mode():
    with socket.socket(socket.AF_UNIX) as plain, listening(Path("ours")):
        plain.bind("plain")
        assert Path("ours").stat().st_mode == Path("plain").stat().st_mode
