"""The RegKey paper's Figure 3: how much code there is, and in which language."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..._kmod import SOURCES
from .._setting import Setting
from .._table import Panel, Row, Table

LANGUAGES = {".py": "Python generator", ".S": "assembly", ".c": "C", ".h": "C"}
GENERATED = "generated assembly"
PARTS = {
    "core": "core: every routine",
    "driver": "driver",
    "keyfiles": "reader of key files",
    "kmod": "kernel module",
    "lib": "libregkey",
    "trusted": "trusted helper",
}
ROUTINES = {
    "one routine: split's s": "rk_core_ecdsa_p256_sign_split",
    "one routine: a sealed signature": "rk_core_ecdsa_p256_sign_sealed",
}


def instructions(text: str) -> int:
    return sum(line[:1] == "\t" and line[1:2].isalpha() for line in text.splitlines())


def study(setting: Setting) -> Iterator[Table]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for line in (SOURCES.parent / "lines").read_text().splitlines():
        name, count = line.rsplit(":", 1)
        counts[PARTS[Path(name).parts[1]]][LANGUAGES[Path(name).suffix]] += int(count)
    core = (SOURCES / "core.S").read_text()
    counts[PARTS["core"]][GENERATED] = instructions(core)
    for name, symbol in ROUTINES.items():
        counts[name][GENERATED] = instructions(core.split(f"({symbol})")[1])

    series = "C", "assembly", "Python generator", GENERATED
    rows: list[Row] = [
        {"part": part, **{s: count.get(s) for s in series}} for part, count in counts.items()
    ]
    method = "Lines that are not blank, comments included. Of generated assembly, the instructions."
    notes = ["The paper gives its counts, and those of RegRSA and VIRSA, only as a plot."]
    title = "Lines of code: the RegKey paper's Figure 3"
    yield Table(
        "code",
        title,
        "both backends",
        method,
        rows,
        ("part",),
        (Panel(series, "lines", log=True),),
        notes,
    )
