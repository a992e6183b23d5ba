"""The RegKey paper's Figure 2: signatures a second on 1 to 8 threads."""

import os
from collections.abc import Callable, Iterator, Mapping

from .._contenders import on_threads
from .._measure import Contender, per_second
from .._setting import Setting
from .._table import Panel, Row, Table

THREADS = 1, 2, 4, 8
PAPER = {
    "paper's split": {1: 3448, 4: 7194, 8: 7692},
    "paper's OpenSSL": {1: 4167, 4: 8772, 8: 9346},
}


def scaling(setting: Setting, makers: Mapping[str, Callable[[], Contender]]) -> list[Row]:
    """A row for each number of threads. Each thread has a contender of its own."""
    teams = {name: [make() for _ in range(max(THREADS))] for name, make in makers.items()}
    turn = 4 if setting.quick else 12  # times the usual length
    contenders = {
        (name, count): on_threads(team[:count], max(turn * team[0].scale, 0.08))
        for name, team in teams.items()
        for count in THREADS
    }
    times = setting.time(contenders.values(), long=True)
    return [
        {"threads": count, **{name: per_second(times[contenders[name, count]]) for name in teams}}
        for count in THREADS
    ]


def method(setting: Setting) -> str:
    cpus = len(os.sched_getaffinity(0))
    return setting.method(
        f"Signatures a second from C loops, on {cpus} CPUs. Starting the threads counts.", long=True
    )


def study(setting: Setting) -> Iterator[Table]:
    entrants = setting.entrants("ecdsa-p256")
    makers = {
        "sealed": lambda: entrants.ours("sealed"),
        "split": lambda: entrants.ours("split"),
        "OpenSSL": entrants.openssl,
    }
    rows = scaling(setting, makers)
    for row, count in zip(rows, THREADS, strict=True):
        row |= {name: speeds.get(count) for name, speeds in PAPER.items()}
    panels = (
        Panel(tuple(makers), "signatures a second, here"),
        Panel(tuple(PAPER), "signatures a second, in the paper"),
    )
    notes = ["The paper's machine is a Core i7-1065G7, with four cores and eight threads."]
    title = "ecdsa-p256 on threads: the RegKey paper's Figure 2"
    yield Table(
        "threads", title, setting.backend, method(setting), rows, ("threads",), panels, notes
    )
