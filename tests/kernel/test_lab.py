"""The lab's own promises."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

import regkey
from regkey.lab import Guest, _boot, _guest, _host
from regkey.lab._qemu import Qemu

pytestmark = pytest.mark.xdist_group("lab")  # one process boots `guest`


@pytest.fixture(scope="module")
def guest(lab):
    async def as_in_a_notebook():
        return Guest(files={"a folder/it's": bytes(range(256)), "copy": __file__})

    with asyncio.run(as_in_a_notebook()) as running:
        yield running


def test_commands_and_files_arrive_unchanged(guest):
    assert guest.read("a folder/it's") == bytes(range(256))
    assert guest.read("copy") == Path(__file__).read_bytes()
    text = " back\\slash \\n %s $HOME café\n\ttwo "
    result = guest.run(f" printf %s '{text}'; id -un >&2; exit 7", user="signer", check=False)
    assert (result.stdout, result.stderr, result.returncode) == (text, "signer\n", 7)
    assert guest.run("ls /sys/class/net").stdout == "lo\n"


def test_a_failure_names_its_cause_and_the_guest_goes_on(guest):
    with pytest.raises(regkey.Error, match="No such file"):
        guest.read("missing")
    with pytest.raises(regkey.Error, match="did not finish"):
        guest.run("echo late", timeout=0)
    with pytest.raises(regkey.Error, match="32 KiB"):
        guest.run(" " * 40_000)
    assert guest.run("echo next").stdout == "next\n"


def test_a_guest_boots_on_one_cpu_and_then_has_all(guest):
    assert "Brought up 1 node, 1 CPU" in guest.run("dmesg").stdout
    assert guest.run("nproc", user="signer").stdout == "2\n"


@pytest.fixture
def spoil(lab, monkeypatch):
    """spoil("hang", "panic") does that to the next boots. Returns the list of all their QEMUs."""

    def apply(*faults):
        started, remaining = [], iter(faults)

        def start(machine):
            fault = next(remaining, None)
            if fault == "panic":
                machine = replace(machine, command_line=f"{machine.command_line} rdinit=/missing")
            started.append(qemu := Qemu(machine))
            if fault in ("hang", "kvm"):
                qemu.execute("stop")
            if fault == "kvm":  # QEMU stops the guest, and prints this
                os.write(qemu._log.fileno(), b"KVM internal error. Suberror: 1\n")
            return qemu

        monkeypatch.setattr(_guest, "Qemu", start)
        return started

    return apply


def test_a_boot_is_tried_again_but_nothing_after_it(spoil, monkeypatch, caplog):
    monkeypatch.setattr(_boot, "LIMITS", (0.1, 300, 300))
    started = spoil("hang", "panic")
    with Guest() as guest:
        hang, panic = (record.message for record in caplog.records if record.name == "regkey.lab")
        assert "did not finish in 0.1 s" in hang
        assert "Kernel panic" in panic
        assert "Call Trace" in panic
        assert [qemu._process.poll() is None for qemu in started] == [False, False, True]

        guest.load_module()
        for command in "echo c >/proc/sysrq-trigger", "true":
            with pytest.raises(regkey.Error, match="sysrq triggered crash"):
                guest.run(command)
        assert len(started) == 3


def test_a_guest_that_kvm_stops_is_given_up_at_once(spoil, monkeypatch):
    monkeypatch.setattr(_boot, "LIMITS", (5, 5))
    started = spoil("kvm", "kvm")
    with pytest.raises(regkey.Error, match=r"KVM internal error.*Leave kvm off"):
        Guest()
    assert [qemu._process.poll() is None for qemu in started] == [False]


def test_a_guest_that_never_boots_is_given_up(spoil, monkeypatch):
    monkeypatch.setattr(_boot, "LIMITS", (0.1, 0.2))
    started = spoil("hang", "hang")
    with pytest.raises(regkey.Error, match=r"did not boot in 2 tries.* 0\.2 s"):
        Guest()
    assert [qemu._process.poll() for qemu in started] == [-signal.SIGKILL] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "2.6"}, "Choose from: 6.1, 6.12"),
        ({"memory": 1}, "192 to 3072 MiB"),
        ({"files": {"../escape": b""}}, "working directory"),
    ],
)
def test_bad_arguments(lab, options, cause):
    with pytest.raises(regkey.Error, match=cause):
        Guest(**options)


def test_a_guest_ends_with_its_python_and_leaves_no_file(guest, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "import regkey.lab as l; g = l.Guest(); print(g._qemu._process.pid); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as python:
        qemu = Path(f"/proc/{int(python.stdout.readline())}/cmdline")
        assert b"qemu" in qemu.read_bytes()
        os.kill(python.pid, signal.SIGKILL)
    deadline = time.monotonic() + 300
    while qemu.exists() and qemu.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("version", "release"), [("12.11\n", 12), ("13.0\n", 13), ("trixie/sid\n", None), ("", None)]
)
def test_the_hosts_that_it_runs_on(monkeypatch, tmp_path, version, release):
    monkeypatch.setattr(_host, "DEBIAN_VERSION", tmp_path / "version")
    if version:
        _host.DEBIAN_VERSION.write_text(version)
    if release:
        assert _host.host_release() == release
    else:
        with pytest.raises(regkey.Error, match="only on Debian 12 and 13"):
            Guest()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ci", "status", "words"),
    [("", 0, "1 left out of tests/kernel/test_lab.py"), ("true", 1, "1 error")],
)
def test_on_another_host_its_tests_are_left_out_except_in_ci(ci, status, words):
    elsewhere = (
        "import sys, pytest, regkey.lab._host as h; h.RELEASES = {}; sys.exit(pytest.main())"
    )
    test = f"{__file__}::test_a_guest_boots_on_one_cpu_and_then_has_all"
    result = subprocess.run(
        [sys.executable, "-c", elsewhere, "-p", "xdist", "-p", "no:cacheprovider", test],
        env=os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == status
    assert words in result.stdout
    assert "only on Debian 12 and 13" in result.stdout
