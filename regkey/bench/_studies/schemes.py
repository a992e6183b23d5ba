"""The RegKey paper's Table 4: ways to protect a key, with ours measured beside them."""

from collections.abc import Iterator

from .._measure import speedup
from .._setting import Setting
from .._table import Cell, Panel, Row, Table

COLUMNS = (
    "scheme",
    "signs",
    "speed",
    "paper's speed",
    "of",
    "one-shot attack",
    "persistent attack",
    "needs",
)
PAPER: list[tuple[Cell, ...]] = [
    ("RegKey paper", "ECDSA", None, 0.82, "OpenSSL", "resists", "falls", ""),
    ("Copker", "ECDSA", None, 0.30, "PolarSSL", "resists", "resists", "cache as RAM"),
    ("PRIME", "RSA", None, 0.086, "OpenSSL", "resists", "falls", ""),
    ("RegRSA", "RSA", None, 0.74, "OpenSSL", "resists", "resists", ""),
    ("VIRSA", "RSA", None, 1.02, "OpenSSL", "resists", "resists", "AVX-512F"),
    ("Mimosa", "RSA", None, 0.85, "PolarSSL", "resists", "resists", "TSX"),
    ("CryptoMPK", "RSA", None, 0.90, "OpenSSL", "falls", "resists", "MPK"),
]
OURS = {
    ("ecdsa-p256", "sealed"): "ECDSA",
    ("ecdsa-p256", "split"): "ECDSA",
    ("rsa-2048", "sealed"): "RSA",
    ("rsa-2048", "no-tsx"): "RSA",
}
NOTE = (
    "Only our speeds are measured here. The benchmark attacks nothing, so our rows have no "
    "verdicts. The other rows are as the paper gives them."
)


def study(setting: Setting) -> Iterator[Table]:
    pairs = {
        (name, mode): (setting.entrants(name).ours(mode), setting.entrants(name).openssl())
        for name, mode in OURS
    }
    times = setting.time(contender for pair in pairs.values() for contender in pair)
    measured: list[tuple[Cell, ...]] = []
    for (name, mode), signs in OURS.items():
        speed = speedup(*(times[contender] for contender in pairs[name, mode]))
        measured.append((f"ours: {mode}", signs, speed, None, "OpenSSL", None, None, "AVX2, ADX"))
    rows: list[Row] = [dict(zip(COLUMNS, row, strict=True)) for row in measured + PAPER]
    panel = Panel(
        ("speed", "paper's speed"), "speed (× that of the unprotected library)", reference=1
    )
    title = "Ways to protect a key: the RegKey paper's Table 4"
    method = setting.method("Whole signatures, from C.")
    yield Table(
        "schemes", title, setting.backend, method, rows, ("scheme", "signs"), (panel,), [NOTE]
    )
