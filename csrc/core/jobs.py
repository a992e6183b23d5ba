"""How a family lists its routines: what writes each, and for which target."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .asm.routine import Routine
from .asm.target import Target

# Writes one routine, for an algorithm of its own family. Its name is the name of the job.
Writer = Callable[[Routine, Any], None]


class Job(NamedTuple):
    write: Writer
    target: Target


def on(target: Target, *writers: Writer) -> list[Job]:
    return [Job(writer, target) for writer in writers]
