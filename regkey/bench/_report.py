"""The results as a table and as JSON, with the machine and the method."""

import os
import platform
from dataclasses import asdict, astuple
from importlib import metadata
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from . import _field
from ._loops import MESSAGE, openssl_version
from ._measure import Plan, Result, Spread

JSON_VERSION = 1


def machine() -> dict[str, str | int]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    return {
        "cpu": f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})",
        "cpus": len(os.sched_getaffinity(0)),
        "virtual": "hypervisor" in cpu["flags"].split(),
        "python": platform.python_version(),
        "openssl": openssl_version(),
        "cryptography": metadata.version("cryptography"),
        "regkey": metadata.version("regkey"),
    }


def method(plan: Plan) -> str:
    return (
        f"Whole signatures of a {len(MESSAGE)}-byte message: hashing, randomness, unwrapping and "
        f"encoding. Median and quartiles of {plan.rounds} interleaved rounds; a speed-up is taken "
        "within each round."
    )


def as_json(results: list[Result], plan: Plan, missing: set[str]) -> dict[str, object]:
    return {
        "version": JSON_VERSION,
        "backend": "simulated",
        "machine": machine(),
        "method": method(plan),
        "missing": sorted(missing),
        "results": [asdict(result) for result in results],
    }


def cell(spread: Spread, digits: int, unit: str = "", factor: int = 1) -> str:
    low, median, high = (f"{factor * x:.{digits}f}" for x in astuple(spread))
    return f"[bold]{median}{unit}[/]\n[dim]{low}-{high}[/]"


def new_table(title: str, words: list[str], headings: list[str]) -> Table:
    columns = (Column(name, justify="left" if name in words else "right") for name in headings)
    return Table(*columns, title=title, box=box.SIMPLE_HEAD)


def algorithms_table(results: list[Result]) -> Table:
    words = ["algorithm", "ours", "against"]
    headings = ["algorithm", "ours", "µs", "against", "µs", "speed-up"]
    table = new_table("On the simulated backend", words, headings)
    caveats = [caveat for caveat in dict.fromkeys(result.caveat for result in results) if caveat]
    for result in results:
        table.add_row(
            result.topic,
            result.subject,
            cell(result.subject_microseconds, 1),
            result.baseline + (f" ({caveats.index(result.caveat) + 1})" if result.caveat else ""),
            cell(result.baseline_microseconds, 1),
            cell(result.speedup, 2, "×"),
        )
    table.caption = "\n".join(f"({number}) {text}" for number, text in enumerate(caveats, 1))
    return table


def field_table(results: list[Result]) -> Table:
    headings = ["operation", "ours, ns", "OpenSSL, ns", "speed-up", "in the paper"]
    table = new_table(f"{_field.TOPIC}: the ECDH paper's Table 2", ["operation"], headings)
    for result in results:
        _, _, (theirs, their_openssl) = _field.OPERATIONS[result.subject]
        table.add_row(
            result.subject,
            cell(result.subject_microseconds, 1, factor=1000),
            cell(result.baseline_microseconds, 1, factor=1000),
            cell(result.speedup, 2, "×"),
            f"{their_openssl / theirs:.2f}×",
        )
    return table


def show(results: list[Result], plan: Plan, missing: set[str], console: Console) -> None:
    console.print(algorithms_table([result for result in results if result.topic != _field.TOPIC]))
    console.print(field_table([result for result in results if result.topic == _field.TOPIC]))
    for peer in sorted(missing):
        console.print(f"{peer} is not installed, so the rows against it are left out.")
    about = machine()
    kind = "virtual CPUs" if about["virtual"] else "CPUs"
    console.print(method(plan), highlight=False)
    console.print(
        f"{about['cpu']}, {about['cpus']} {kind}; OpenSSL {about['openssl']}, "
        f"cryptography {about['cryptography']}, Python {about['python']}.",
        highlight=False,
        markup=False,
    )
