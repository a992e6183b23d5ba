"""The helper program under signals and memory limits."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

SIGNALS = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]

OPEN_VAULT = """
import signal, sys, regkey
for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
    signal.signal(number, signal.SIG_IGN if str(number) in sys.argv[2:] else signal.SIG_DFL)
regkey.Vault.open(sys.argv[1], passphrase_file="fifo")
"""


def child_of(pid):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                return int(stat.parent.name)
    raise LookupError(pid)


@contextmanager
def waiting_helper(vault_files, *ignored):
    """A caller, its helper's pid, and the pipe from which that is reading the passphrase."""
    os.mkfifo("fifo")
    command = [sys.executable, "-c", OPEN_VAULT, vault_files.path, *map(str, ignored)]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as caller,
        Path("fifo").open("wb", buffering=0) as pipe,
    ):
        yield caller, child_of(caller.pid), pipe


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_signal_that_the_caller_ignores_stays_ignored(vault_files, number):
    with waiting_helper(vault_files, number) as (caller, helper, pipe):
        os.kill(helper, number)
        pipe.write(vault_files.passphrase)
    assert caller.returncode == 0


@pytest.mark.parametrize(
    ("number", "cause"),
    [(signal.SIGHUP, "interrupted"), (signal.SIGKILL, "memory runs out. scrypt needs 0.25 MiB")],
)
def test_any_other_signal_ends_the_job(vault_files, number, cause):
    with waiting_helper(vault_files, signal.SIGTERM) as (caller, helper, _):
        os.kill(helper, number)
        assert cause in caller.communicate(timeout=60)[1]


def test_the_helper_ends_with_a_caller_that_ignores_everything(vault_files):
    with waiting_helper(vault_files, *SIGNALS) as (caller, _, _pipe):
        caller.kill()
        caller.communicate(timeout=60)  # the helper shares its standard error
    assert caller.returncode == -signal.SIGKILL


def test_scrypt_under_a_memory_limit(cli):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    cause = cli.fails("init", "--vault", "new.json", "--kdf-cost", 21, preexec_fn=limit)
    assert "out of memory: scrypt needs 2048 MiB for new.json" in cause
    assert not Path("new.json").exists()
