"""The matrices as one picture, above a map of where in a guest's RAM the secrets lay."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regkey.experiment import Matrix

GUEST_MIB = 256
# For each kind of secret: what its names hold, a marker, a colour, and a lane within the row.
KINDS = {
    "private key": (("d", "n - d", "seed", "scalar", "prefix"), "X", "#b2182b", -0.27),
    "nonce": (("k", "n - k", "1/k", "n - 1/k", "k, not yet reduced", "r"), "^", "#ef8a62", -0.09),
    "k2": (("k2",), "o", "#2166ac", 0.09),
    "master key and others": ((), "s", "#000000", 0.27),
}


def draw(matrices: list[Matrix], path: Path) -> None:
    in_guests = [matrix for matrix in matrices if "guest" in matrix.title]
    heights = [0.8 + 0.3 * len(rows_of(matrix)) for matrix in matrices + in_guests]
    figure = Figure(figsize=(15, sum(heights)), layout="constrained")
    panels = iter(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    for matrix in matrices:
        matrix.figure(next(panels))
    for matrix in in_guests:
        draw_map(next(panels), matrix)
    figure.savefig(path, dpi=100)


def rows_of(matrix: Matrix) -> list[str]:
    return list(dict.fromkeys(row for row, _ in matrix.outcomes))


def kind_of(secret: str) -> str:
    return next(kind for kind, (names, *_) in KINDS.items() if secret in names or not names)


def draw_map(axes: Axes, matrix: Matrix) -> None:
    targets = rows_of(matrix)
    for kind, (_, marker, colour, lane) in KINDS.items():
        points = [
            (address / 2**20, targets.index(row) + lane)
            for (row, _), outcome in matrix.outcomes.items()
            for secret, addresses in (outcome.fragments if outcome else {}).items()
            for address in addresses
            if kind_of(secret) == kind
        ]
        xs, ys = [x for x, _ in points], [y for _, y in points]
        axes.scatter(xs, ys, marker=marker, c=colour, s=18, label=kind)
    axes.set_title("Where the experimenter found fragments, over all dumps of the guests")
    axes.set_yticks(range(len(targets)), targets)
    axes.set_yticks([row + 0.5 for row in range(len(targets))], minor=True)
    axes.set(xlabel="physical address (MiB)", xlim=(0, GUEST_MIB), ylim=(len(targets) - 0.5, -0.5))
    axes.grid(axis="y", which="minor", color="#dddddd")
    axes.tick_params(axis="y", which="both", length=0)
    axes.legend(loc="best", framealpha=1)
