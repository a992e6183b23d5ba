"""A program that starts stopped is caught every time, however soon it would have ended."""

from pathlib import Path

import pytest

from regkey import Error
from regkey.experiment import Process

from .victims import places

pytestmark = pytest.mark.slow


@pytest.fixture
def one_shot(program):
    """A shell, which loads the function only with its exec."""
    Path("orders").write_text("once")
    return ["sh", "-c", 'exec "$0" "$1" <orders', *program]


def test_inside_a_function_of_a_later_program(one_shot):
    for _ in range(5):
        with Process(one_shot, stopped=True) as victim:
            assert victim.output == ""
            assert places(victim.capture(inside="use_briefly", steps=500)) == {"[stack] of sh"}
            victim.wait_for("done")


@pytest.mark.parametrize(("name", "has_secret"), [("libc", False), ("explicit_bzero", True)])
def test_inside_a_library_or_its_function(one_shot, name, has_secret):
    with Process(one_shot, stopped=True) as victim:
        assert bool(places(victim.capture(inside=name, steps=0))) == has_secret
        victim.wait_for("done")


def test_input_waits_for_it_and_any_wait_starts_it(program):
    with Process(program, stopped=True) as victim:
        victim.send("exit")
        assert places(victim.capture(at_exit=True))
    with Process(program, stopped=True) as victim:
        victim.wait_for("ready")
    with Process(program, stopped=True) as victim:
        assert places(victim.capture()) == set()
        victim.wait_for("ready")


def test_mistakes(one_shot):
    with pytest.raises(Error, match="Give ready or stopped"):
        Process(one_shot, stopped=True, ready="ready")
    with Process(one_shot, stopped=True) as victim, pytest.raises(Error, match="never loaded"):
        victim.capture(inside="absent")
