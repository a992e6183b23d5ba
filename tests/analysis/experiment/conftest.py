"""victim.c, built and running."""

import pytest

from regkey.experiment import Process

from .victims import SECRET, compile_victim


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    directory = tmp_path_factory.mktemp("victim")
    (directory / "secret").write_bytes(SECRET)
    return [compile_victim(directory / "victim"), directory / "secret"]


@pytest.fixture
def victim(program):
    with Process(program, ready="ready") as running:
        yield running
