"""Tables of your own measurements, shown and saved as the benchmark's are.

The names in `__all__` are public. See docs/performance.md.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from .._values import FilePath, c_path
from . import _output
from ._layout import show
from ._measure import Spread
from ._report import as_json, describe_machine
from ._setting import platform
from ._table import Panel, Table

__all__ = ["Panel", "Spread", "Table", "report"]


def report(name: str, tables: Iterable[Table], *, out: FilePath | None = None) -> None:
    """Print each table as it comes, and then the machine. `out` is checked before the first."""
    directory = None if out is None else Path(os.fsdecode(c_path(out)))
    if directory:
        _output.prepare(directory, name)
    console, shown = Console(), []
    for table in tables:
        shown.append(replace(table, ran_on=platform(table.ran_on)))
        show(shown[-1], console)
    console.print(describe_machine(), highlight=False, markup=False)
    if directory:
        _output.write_all(directory, name, shown, as_json(shown))
