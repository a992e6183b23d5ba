import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Option, Typer

from .._native import lib
from .._vault import Vault
from ..cli._files import STANDARD_OUTPUT, check_output, write
from . import _field
from ._contenders import comparisons
from ._measure import FULL, QUICK, measure
from ._report import as_json, show

app = Typer(add_completion=False, rich_markup_mode=None)


@app.command()
def bench(
    quick: Annotated[bool, Option("--quick", help="Fewer rounds: a few seconds.")] = False,
    json_file: Annotated[
        str | None, Option("--json", metavar="FILE", help="Also write the results as JSON.")
    ] = None,
) -> None:
    """Time whole operations on the simulated backend, interleaved with unprotected libraries."""
    if json_file is not None:
        check_output(json_file, lib.RK_OUTPUT_PUBLIC)
    plan = QUICK if quick else FULL
    errors = Console(stderr=True)
    bar = Progress(
        console=errors, transient=True, auto_refresh=False, disable=not errors.is_terminal
    )
    missing: set[str] = set()
    with TemporaryDirectory() as directory, Vault.ephemeral() as vault, bar:
        pairs = [*comparisons(vault, Path(directory), missing), *_field.comparisons()]
        task = bar.add_task("Signing", total=plan.rounds)
        results = measure(pairs, plan, lambda: bar.update(task, advance=1, refresh=True))

    show(results, plan, missing, errors if json_file in STANDARD_OUTPUT else Console())
    if json_file is not None:
        document = json.dumps(as_json(results, plan, missing), indent=2) + "\n"
        write(json_file, lib.RK_OUTPUT_PUBLIC, document.encode())
