"""A victim in a guest: one guest with a Debian package serves most of these tests."""

import subprocess
import sys

import pytest

from regkey import Error, forensics
from regkey.experiment import GuestProcess
from regkey.lab import Guest
from tests import ROOT

from .victims import SECRET, compile_32_bit_victim

# The secret is in no file: it is twice this, byte by byte, and only ever in ymm13.
SPINNER = """
#include <stdio.h>
const unsigned char half[32] = {%s};
void spin(void) { asm("vmovdqu half(%%rip),%%ymm13; vpaddb %%ymm13,%%ymm13,%%ymm13; 1: jmp 1b"); }
int main(void) { puts("ready"); getchar(); spin(); }
"""
DOUBLED = bytes(2 * byte % 256 for byte in SECRET)

pytestmark = pytest.mark.xdist_group("guest-process")


@pytest.fixture(scope="module")
def spinner(tmp_path_factory):
    program = tmp_path_factory.mktemp("spinner") / "spinner"
    source = SPINNER % ",".join(map(str, SECRET))
    subprocess.run(["cc", "-xc", "-", "-o", program], input=source, text=True, check=True)
    return program


@pytest.fixture(scope="module")
def guest(lab, spinner):
    files = {"spinner": spinner, "small": compile_32_bit_victim(spinner.with_name("small"))}
    with Guest(files=files, packages=["jq"]) as booted:
        yield booted


def places(capture, secret):
    findings = forensics.find_secrets(capture, {"secret": secret})
    assert findings.complete
    return {hit.region for hit in findings.hits if hit.whole}


def test_a_package_runs_with_its_libraries_and_talks(guest):
    argv = ["jq", "-M", ". + (env.MORE | tonumber)"]
    with GuestProcess(argv, guest=guest, env={"MORE": "2"}, user="outsider") as victim:
        victim.send("40")
        victim.wait_for("42\n")
        assert victim.output == "42\n"
    assert guest.run("pidof jq", check=False).returncode == 1
    with pytest.raises(Error, match="jq is closed"):
        victim.send()


def test_a_capture_inside_a_function_has_ram_and_registers(guest):
    with GuestProcess(["./spinner"], ready="ready", guest=guest) as victim:
        capture = victim.capture(inside="spin", during=victim.send)
        assert places(capture, DOUBLED) in ({"ymm13 of CPU 0"}, {"ymm13 of CPU 1"})
        assert places(capture.memory, SECRET) == {"memory"}
        with pytest.raises(Error, match="no library or function named 'absent'"):
            victim.capture(inside="absent")

        # Its twin has the same code at the same address, and is not there.
        with GuestProcess(["./spinner"], ready="ready", guest=guest) as twin:
            twin._timeout = 1
            with pytest.raises(Error, match="was not caught inside spin"):
                twin.capture(inside="spin")


def test_a_32_bit_victim(guest):
    with GuestProcess(["./small"], ready="ready", guest=guest) as victim:
        registers = victim.capture(inside="spin").registers
    mark = (0x5A17C3E9).to_bytes(4, "little")
    [place] = [p.place for p in registers if p.place.name == "edi" and p.data == mark]
    assert (place.space, place.text) == (forensics.Space.REGISTER, f"edi of CPU {place.thread}")


def test_send_takes_a_long_line_and_gives_up_on_a_program_that_does_not_read(guest):
    with GuestProcess(["sh", "-c", "head -n 1 | wc -c; exec sleep 999"], guest=guest) as victim:
        victim.send("x" * 40_000)
        victim.wait_for("40001")
        for _ in range(15):  # of the pipe's 16 pages
            victim.send("x" * 4095)
        victim._timeout = 1
        with pytest.raises(Error, match="did not read its input in 1 s"):
            victim.send("x" * 10_000)
    assert guest.run("echo alive").stdout == "alive\n"


@pytest.mark.parametrize(
    ("argv", "timeout", "complaint"),
    [
        (["sh", "-c", "echo oh no; exit 3"], 180, "exited with status 3 before(.|\n)*oh no"),
        (["absent"], 180, "could not be started.*No such file"),
        (["sh", "-c", "setsid sleep 999 & sleep 999"], 1, "timed out before printing 'ready'"),
    ],
)
def test_a_victim_that_never_gets_ready_is_explained_and_ended(guest, argv, timeout, complaint):
    with pytest.raises(Error, match=complaint):
        GuestProcess(argv, ready="ready", guest=guest, timeout=timeout)
    assert "sleep 999" not in guest.run("ps").stdout


@pytest.mark.exhaustive
def test_it_boots_its_own_guest_with_the_files_of_argv(lab, spinner):
    with GuestProcess([spinner], ready="ready") as victim:
        assert places(victim.lime(), SECRET) == {"memory"}
    with pytest.raises(Error, match="the guest is closed"):
        victim.guest.run("true")


@pytest.mark.parametrize("name", ["--purge", "a b", ""])
def test_what_is_no_package_name_is_refused(lab, name):
    with pytest.raises(Error, match="not the name of a Debian package"):
        Guest(packages=[name])


def test_only_a_guest_needs_the_labs_extra():
    program = (
        "import sys; sys.modules['qemu'] = None\n"
        "from regkey.experiment import GuestProcess; GuestProcess(['true'])"
    )
    command = sys.executable, "-c", program
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "pip install regkey[lab]" in ended.stderr.splitlines()[-1]
