"""No crash, and no stream that is closed or full, passes for a verdict."""

import fcntl
import os
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

SIGN = "regkey sign -k key.pem"
VERIFY = "regkey verify -p key.pem -s sig"


@pytest.fixture
def key(cli, vault):
    key = vault.generate()
    key.save("key.pem")
    Path("sig").write_bytes(key.sign(Path("message").read_bytes()))
    return key


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        (f"{VERIFY} message >&-", 2, "standard output was closed"),
        (f"{VERIFY} message >/dev/full", 2, "standard output: No space left"),
        (f"{VERIFY} message >/dev/full 2>&1", 2, ""),
        (f"{VERIFY} message <&- 2>&-", 0, ""),
        (f"{VERIFY} sig >&- 2>/dev/full", 1, ""),
        (f"{VERIFY} missing 2>/dev/full", 2, ""),
        (f"{VERIFY} /dev/stdin <&-", 2, "standard input is closed"),
        (f"{SIGN} - -o new <&-", 2, "standard input is closed"),
        (f"{SIGN} message -o - >&-", 2, "closed"),
        (f"{SIGN} message -o /dev/stderr 2>&-", 2, ""),
        (f"{SIGN} message -o /dev/fd/3 3>&-", 2, "closed"),
        ("regkey init --vault new --kdf-cost 8 2>/dev/full", 0, ""),
        ("regkey attest measure <&- >&-", 2, "standard output was closed"),
        ("regkey --help >&-", 2, "standard output was closed"),
        ("python -m regkey.bench --help >&-", 2, "standard output was closed"),
        ("python -m regkey.bench unknown 2>/dev/full", 2, ""),
    ],
)
def test_a_broken_stream(cli, key, line, status, cause):
    result = cli.shell(line)
    assert (result.returncode, len(result.stderr.splitlines())) == (status, bool(cause))
    assert cause in result.stderr.decode()


@pytest.mark.parametrize(
    "ending", ["-o - >new 2>&-", "-o - >new 2>/dev/full", "-o new <&- >&- 2>&-"]
)
def test_a_note_never_joins_the_signature(cli, key, ending):
    if Path("/dev/regkey").exists():
        pytest.skip("`auto` would use the real device")
    assert cli.shell(f"{SIGN} message --backend auto {ending}").returncode == 0
    key.public_key().verify(Path("new").read_bytes(), Path("message").read_bytes())


def test_a_file_opened_later_gets_no_standard_number(cli):
    script = (
        "from regkey._console import guarded; import os;"
        "os._exit(guarded(lambda: os.open('message', os.O_RDONLY)))"
    )
    assert cli.shell(f'python -c "{script}" <&- >&- 2>&-').returncode == 3


def test_a_name_that_the_locale_cannot_print(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert rb"none at \u5bc6" in cli("status", "--vault", "密").stdout


@pytest.mark.parametrize(
    ("crash", "cause"),
    [
        ("MemoryError", "out of memory"),
        ("ImportError('broken')", "unexpected ImportError"),
        ("SystemExit(1)", "unexpected SystemExit"),
    ],
)
@pytest.mark.parametrize("program", ["regkey", "regkey.bench"])
def test_a_crash_while_starting_is_an_error(cli, program, crash, cause):
    Path("sitecustomize.py").write_text(
        "def hook(event, arguments):\n"
        f"    if event == 'import' and arguments[0] == 'regkey._arguments': raise {crash}\n"
        "import sys; sys.addaudithook(hook)"
    )
    result = cli.shell(f"PYTHONPATH=. python -m {program} --help")
    [line] = result.stderr.decode().splitlines()
    assert (result.returncode, cause in line) == (2, True)


@pytest.mark.parametrize("module", ["_cffi_backend", "select"])
@pytest.mark.parametrize("crash", ["MemoryError", "ImportError('no\\nlibcrypto')"])
def test_a_library_that_cannot_be_loaded_is_no_verdict(cli, key, module, crash):
    Path("sitecustomize.py").write_text(
        "import sys\n"
        "class Broken:\n"
        "    def find_spec(name, *_):\n"
        f"        if name == {module!r}: raise {crash}\n"
        "sys.meta_path.insert(0, Broken)\n"
    )
    for program in "", "python -m":
        result = cli.shell(f"PYTHONPATH=. {program} {VERIFY} message")
        assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert cli.shell(f"PYTHONPATH=. {VERIFY} message 2>&-").returncode == 2


def test_a_crash_while_verifying_is_no_verdict(cli, key):
    script = (
        "import hashlib; from regkey.cli._main import main;"
        "hashlib.new = lambda *_: bytes(1 << 60); main()"
    )
    result = cli.shell(f'python -c "{script}" verify -p key.pem -s sig message')
    assert (result.returncode, result.stderr) == (2, b"error: out of memory.\n")


def test_a_pause_in_a_non_blocking_pipe_is_not_the_end(cli, key):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, b"a mes")
    command = [sys.executable, "-m", *VERIFY.split(), "-"]
    with subprocess.Popen(command, stdin=reader, stdout=subprocess.DEVNULL) as child:

        def has_read_all_and_rests():
            state = Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2][0]
            return fcntl.ioctl(reader, termios.FIONREAD, bytes(4)) == bytes(4) and state == "S"

        while child.poll() is None and not has_read_all_and_rests():
            time.sleep(0.01)
        os.write(writer, b"sage\n")
        os.close(writer)
    os.close(reader)
    assert child.returncode == 0
