"""No output goes to another user who made its name first, as anyone can in /tmp."""

import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import regkey
from regkey._files import write
from regkey._native import lib

STRANGER = 12345
PRIVATE = lib.RK_OUTPUT_SECRET, lib.RK_OUTPUT_NEW, lib.RK_OUTPUT_REPLACE_KEY

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another's files")


@pytest.fixture(autouse=True)
def shared():
    Path("shared").mkdir()
    Path("shared").chmod(0o1777)


def strangers(path, make=Path.touch, *arguments):
    make(Path(path), *arguments)
    os.lchown(path, STRANGER, STRANGER)
    return path


def owner_and_mode(path):
    return Path(path).stat().st_uid, stat.S_IMODE(Path(path).stat().st_mode)


def reader_of(pipe):
    return os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)


def test_derive_keeps_its_secret(cli, vault):
    vault.generate("x25519").save("key.pem")
    with Path(strangers("shared/secret")).open("rb") as held_open:
        cli("derive", "-k", "key.pem", "--peer", "key.pem", "-o", "shared/secret")
        assert held_open.read() == b""
    assert owner_and_mode("shared/secret") == (0, 0o600)


def test_only_a_services_own_key_keeps_its_owner(vault, monkeypatch):
    for directory in "service", "shared/planted":
        strangers(directory, Path.mkdir)
    Path("group").mkdir()
    Path("group").chmod(0o770)
    Path("shared/hard").hardlink_to(strangers("service/key"))
    for path in "shared/key", "shared/planted/key", "group/key", "shared/hard":
        vault.generate().save(strangers(path), overwrite=True)
        assert owner_and_mode(path) == (0, 0o600)

    vault.generate().save(strangers("service/link", Path.symlink_to, "key"), overwrite=True)
    assert owner_and_mode("service/key") == (STRANGER, 0o600)
    write(strangers("service/secret"), lib.RK_OUTPUT_SECRET, b"secret")
    assert owner_and_mode("service/secret") == (0, 0o600)

    monkeypatch.chdir("shared/planted")
    vault.generate().save(strangers("key"), overwrite=True)
    assert owner_and_mode("key") == (0, 0o600)


@pytest.mark.parametrize("kind", PRIVATE)
@pytest.mark.parametrize("pipe", ["shared/pipe", "pipe"])
def test_another_users_pipe_gets_nothing(kind, pipe):
    Path("link").symlink_to(strangers(pipe, os.mkfifo))
    with reader_of(pipe) as reader:
        for path in pipe, "link":
            with pytest.raises(regkey.Error, match="a pipe of another user"):
                write(path, kind, b"secret")
        write(pipe, lib.RK_OUTPUT_PUBLIC, b"public")
        assert reader.read(99) == b"public"


def test_ones_own_pipe_is_written_unless_it_has_another_name():
    os.mkfifo("pipe")
    with reader_of("pipe") as reader:
        write("pipe", lib.RK_OUTPUT_SECRET, b"first")
        Path("shared/hard").hardlink_to("pipe")
        with pytest.raises(regkey.Error, match="hard link"):
            write("shared/hard", lib.RK_OUTPUT_SECRET, b"second")
        assert reader.read(99) == b"first"


def test_another_users_socket_or_terminal_is_refused():
    with socket.socket(socket.AF_UNIX) as server:
        strangers("shared/socket", lambda path: server.bind(str(path)))
    with pytest.raises(regkey.Error, match="a socket of another user"):
        write("shared/socket", lib.RK_OUTPUT_SECRET, b"secret")
    master, terminal = os.openpty()
    with os.fdopen(master, "rb"), os.fdopen(terminal, "wb"):
        os.fchown(terminal, STRANGER, -1)
        with pytest.raises(regkey.Error, match="a device of another user"):
            write(os.ttyname(terminal), lib.RK_OUTPUT_SECRET, b"secret")


@pytest.mark.parametrize("kind", [*PRIVATE, lib.RK_OUTPUT_PUBLIC])
def test_another_users_link_is_not_followed(kind, capfd):
    Path("precious").write_text("precious")
    paths = [
        strangers("shared/to-file", Path.symlink_to, "../precious"),
        strangers("shared/to-output", Path.symlink_to, "/dev/stdout"),
        strangers("shared/to-directory", Path.symlink_to, "..") + "/precious",
    ]
    Path("mine").symlink_to(paths[0])
    for path in *paths, "mine":
        with pytest.raises(regkey.Error, match="a symbolic link of another user"):
            write(path, kind, b"secret")
    assert (Path("precious").read_text(), capfd.readouterr().out) == ("precious", "")


def test_a_pipe_that_is_replaced_after_the_check_gets_nothing(cli, vault, preloadable):
    vault.generate("x25519").save("key.pem")
    os.mkfifo("shared/pipe")
    swap = preloadable(Path(__file__).with_name("swap_at_open.c"))
    with reader_of(strangers("swapped-in", os.mkfifo)) as reader:
        derive = "derive", "-k", "key.pem", "--peer", "key.pem", "-o", "shared/pipe"
        assert "replaced meanwhile" in cli.fails(*derive, env=os.environ | {"LD_PRELOAD": swap})
        assert reader.read(99) == b""


def test_another_processs_file_must_be_ours():
    waits = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with (
        Path(strangers("log")).open("wb") as log,
        subprocess.Popen(waits, stdin=subprocess.PIPE, stdout=log) as child,
        pytest.raises(regkey.Error, match="an open file of another user"),
    ):
        write(f"/proc/{child.pid}/fd/1", lib.RK_OUTPUT_SECRET, b"secret")
    assert Path("log").read_bytes() == b""
