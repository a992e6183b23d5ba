"""regkey attest. The manual's own example runs in tests/project/test_docs.py."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from regkey import Error, attest
from regkey.bench._setting import Setting
from regkey.bench._studies import attest as benchmark

SCRIPT = Path(sys.executable).with_name("regkey")


def test_the_script_and_the_module_measure_alike_and_take_real_arguments(cli):
    cli("attest", "init", "my key")
    assert "never replaced" in cli.fails("attest", "init", "my key")
    serve = [SCRIPT, "attest", "serve", "my key", "--socket", "my key/a socket"]
    quote = ["attest", "quote", "--socket", "./my key/a socket", "--nonce", "0xABcd", "-", "-o"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr.readline() == b"Listening on my key/a socket.\n"
            quoted = subprocess.check_output([SCRIPT, *quote, "-"], input=b"a message\n")
            assert "would be lost" in cli.fails(*quote, "my key/state")
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.wait(), server.stderr.read()) == (0, b"")
    assert "Is `regkey attest serve` running?" in cli.fails(*quote, "quote")
    assert not Path("my key/a socket").exists()

    measurement = cli("attest", "measure").stdout.decode().upper()
    verify = ["attest", "verify", "-p", "my key/public.key", "--measurement", measurement]
    assert b"valid" in cli(*verify, "--nonce", "abCD", "-", "message", input=quoted).stdout
    replayed = cli.fails(*verify, "--nonce", "abce", "-", "message", input=quoted, status=1)
    assert replayed.startswith("invalid: the quote is not for this result, nonce")


@pytest.mark.parametrize("text", ["abc", "xyz", "é"])
def test_text_that_is_not_hex(cli, text):
    quote = "attest", "quote", "--socket", "socket", "--nonce", text, "message", "-o", "quote"
    assert "--nonce must be hexadecimal" in cli.fails(*quote)


def test_a_directory_without_a_key():
    with pytest.raises(Error, match="nowhere has no key"), attest.serve("nowhere", "socket"):
        pass


def test_a_missing_library_is_named(monkeypatch, vault, tmp_path):
    hide = "import sys; sys.modules['py_arkworks_bls12381'] = None; import regkey.__main__"
    result = subprocess.run(
        [sys.executable, "-c", hide, "attest", "init", "x"], capture_output=True
    )
    [line] = result.stderr.decode().splitlines()
    assert (result.returncode, "its extra `attest`" in line) == (2, True)

    monkeypatch.setattr(benchmark, "find_spec", lambda _: None)
    assert list(benchmark.study(setting := Setting(vault, tmp_path, quick=True))) == []
    assert setting.missing == {"py-arkworks-bls12381"}
