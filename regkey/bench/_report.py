"""The results as a table and as JSON, with the machine and the method."""

import os
import platform
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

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
        f"DER. Median and quartiles of {plan.rounds} interleaved rounds; a speed-up is taken "
        "within each round."
    )


def as_json(results: list[Result], plan: Plan) -> dict[str, object]:
    return {
        "version": JSON_VERSION,
        "backend": "simulated",
        "machine": machine(),
        "method": method(plan),
        "results": [asdict(result) for result in results],
    }


def cell(spread: Spread, digits: int, unit: str = "") -> str:
    low, high = (f"{x:.{digits}f}" for x in (spread.lower_quartile, spread.upper_quartile))
    return f"[bold]{spread.median:.{digits}f}{unit}[/]\n[dim]{low}-{high}[/]"


def show(results: list[Result], plan: Plan, console: Console) -> None:
    table = Table(title="ECDSA P-256 on the simulated backend", box=box.SIMPLE_HEAD)
    for heading in ("signer", "µs", "against", "µs", "speed-up"):
        table.add_column(heading, justify="left" if heading in ("signer", "against") else "right")
    for result in results:
        table.add_row(
            result.subject,
            cell(result.subject_microseconds, 1),
            result.baseline,
            cell(result.baseline_microseconds, 1),
            cell(result.speedup, 2, "×"),
        )
    console.print(table)
    about = machine()
    kind = "virtual CPUs" if about["virtual"] else "CPUs"
    console.print(method(plan), highlight=False)
    console.print(
        f"{about['cpu']}, {about['cpus']} {kind}; OpenSSL {about['openssl']}, "
        f"cryptography {about['cryptography']}, Python {about['python']}.",
        highlight=False,
        markup=False,
    )
