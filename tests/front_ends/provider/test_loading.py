"""Loading the provider, and opening its vault, in programs that make either hard."""

import os
from pathlib import Path

import pytest

from .releases import BUILT_FOR


@pytest.mark.slow
@pytest.mark.parametrize("release", ["another-major"], indirect=True)
def test_a_program_of_another_major_version_is_told_why_the_provider_does_not_load(provided, pair):
    pair("ecdsa-p256")
    version = provided.plainly("version").split()[1].decode()
    cause = provided.fails("dgst -sha256 -sign key.pem message")
    assert f"built for OpenSSL {BUILT_FOR}, and this program uses OpenSSL {version}." in cause


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "at_least"),
    [("updated", (3, 6)), pytest.param("newest", (4, 0), marks=pytest.mark.exhaustive)],
    indirect=["release"],
)
def test_the_fetched_release_is_the_one_that_runs(provided, at_least):
    library = provided("version").partition(b"Library: OpenSSL ")[2]
    assert tuple(map(int, library.split(b".")[:2])) >= at_least


def test_a_child_signs_though_a_thread_was_opening_the_vault_at_the_fork(
    provided, release, make_key, vault_files
):
    make_key()
    os.mkfifo("fifo", 0o600)
    program = release.compile("forking", Path.cwd())
    result = provided.run(f"key.pem fifo {vault_files.passphrase_file}", program)
    assert result.stdout == b"the child signed\nthe thread signed\n"
