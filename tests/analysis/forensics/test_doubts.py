"""Dumps that may be blind are inconclusive unless they are trusted. Sound ones can be clean."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from random import Random

import pytest

from regkey.experiment import Capture
from regkey.forensics import Chunk, Gap, find_secrets, read_dump
from tests.support.keys import plain_key

from . import dumps

SECRET = Random(1).randbytes(32)
NOISE, ZEROS = Random(2).randbytes(400_000), bytes(2 << 20)

DOUBTFUL = {
    "random throughout": NOISE,
    "looks random": gzip.compress(b"a header".ljust(99) + NOISE[:5000]),
    "0x1000 ends with 2,097,152 bytes": dumps.lime({0x1000: NOISE + ZEROS, 1 << 32: NOISE}),
    "not the kernel's": dumps.elf({0x1000: NOISE}, notes=dumps.note(3) + dumps.note(1)),
}
SOUND = {
    "raw": NOISE + ZEROS + NOISE,
    "LiME": dumps.lime({0x1000: ZEROS + NOISE + bytes(200_000)}),
    "a machine's core": dumps.elf({0x1000: NOISE}, notes=b"", physical=True),
}

# It has a second thread with a heap of its own, and keeps the file "secret" as its argument says.
HOLDER = r"""
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void *announce(void *unused)
{
    if (malloc(1) && write(1, "\n", 1) == 1)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct rlimit limit;
    pthread_t thread;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_CORE, &limit);
    if (read(open("secret", O_RDONLY), page, 32) != 32)
        return 1;
    if (strstr(argv[1], "hidden"))
        madvise(page, 4096, MADV_DONTDUMP);
    if (strstr(argv[1], "read-only"))
        mprotect(page, 4096, PROT_READ);
    if (strstr(argv[1], "no access"))
        mprotect(page, 4096, PROT_NONE);
    pthread_create(&thread, NULL, announce, NULL);
    pause();
}
"""


def search(path, secret=SECRET, **options):
    return find_secrets(read_dump(path, **options), {"secret": secret})


@pytest.mark.parametrize("reason", DOUBTFUL)
def test_a_doubt_is_a_gap_unless_the_dump_is_trusted(reason):
    Path("dump").write_bytes(DOUBTFUL[reason])
    findings = search("dump")
    assert not findings.complete
    assert [reason in gap.reason for gap in findings.gaps] == [True]
    assert search("dump", trust=True).complete


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_dump_raises_no_doubt(name):
    Path("dump").write_bytes(SOUND[name])
    assert search("dump").complete


@pytest.mark.slow
def test_scan_is_inconclusive_and_trust_lifts_only_doubts(cli):
    def scan(content, status, *options):
        Path("dump").write_bytes(content)
        return cli("scan", "dump", "--key", key, *options, status=status).stdout.decode()

    key = plain_key("ecdsa-p256", int.from_bytes(SECRET))
    assert "pass --trust-dump" in scan(NOISE, 3)
    report = json.loads(scan(NOISE, 0, "--trust-dump", "--json"))
    assert (report["verdict"], report["gaps"], len(report["notes"])) == ("clean", [], 1)
    assert "FOUND" in scan(NOISE + SECRET, 1)
    assert "is incomplete" in scan(DOUBTFUL["not the kernel's"][:-9], 3, "--trust-dump")


@pytest.mark.parametrize("name", ["saved.core", "saved.lime"])
def test_a_saved_capture_is_as_complete_as_the_capture(name):
    memory = [Chunk(0x1000, NOISE + ZEROS, "[heap] of victim")]
    assert search(Capture(memory).save(name)).complete
    assert not search(Capture([Gap(0, 4096, "it cannot be read"), *memory]).save(name)).complete


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    path = tmp_path_factory.mktemp("holder") / "holder"
    subprocess.run(["cc", "-xc", "-", "-pthread", "-o", path], input=HOLDER.encode(), check=True)
    return path


def start(holder, how):
    Path("secret").write_bytes(SECRET)
    child = subprocess.Popen([holder, how], stdout=subprocess.PIPE)
    child.stdout.readline()
    return child


@pytest.mark.parametrize("how", ["plain", "hidden", "hidden, read-only", "hidden, no access"])
def test_the_kernels_core_is_complete_only_if_no_page_is_hidden(holder, how):
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        pytest.skip("this kernel does not write its cores to the current folder")
    with start(holder, how) as child:
        os.kill(child.pid, signal.SIGABRT)
    if not (cores := list(Path().glob("core*"))):
        pytest.skip("cores are switched off")
    findings = search(cores[0])
    assert (bool(findings.hits), findings.complete) == (how == "plain", how == "plain")


@pytest.mark.slow
def test_gcore_hides_a_page_and_is_not_believed(holder):
    if not shutil.which("gcore"):
        pytest.skip("gdb is not installed")
    with start(holder, "hidden") as child:
        subprocess.run(["gcore", str(child.pid)], capture_output=True, check=False)
        child.kill()
    findings = search(f"core.{child.pid}")
    assert (findings.hits, findings.complete) == ([], False)
    assert search(f"core.{child.pid}", trust=True).complete
