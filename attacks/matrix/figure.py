"""The matrix as a picture, above a map of where in a guest's RAM the secrets lay."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from .report import by_platform, cell, grid
from .trial import Outcome

GUEST_MIB = 256
# For each kind of secret: what its names hold, a marker, a colour, and a lane within the row.
KINDS = {
    "private key": (("d",), "X", "#b2182b", -0.27),
    "nonce": (("k", "n - k", "1/k"), "^", "#ef8a62", -0.09),
    "k2": (("k2",), "o", "#2166ac", 0.09),
    "master key and others": ((), "s", "#000000", 0.27),
}


def draw(outcomes: list[Outcome], path: Path) -> None:
    platforms = by_platform(outcomes)
    in_guests = [outcome for outcome in outcomes if "guest" in outcome.ran_on]
    count = len(platforms) + bool(in_guests)
    figure = Figure(figsize=(11, 3.4 * count), layout="constrained")
    panels = iter(figure.subplots(count, squeeze=False)[:, 0])
    for platform, part in platforms.items():
        draw_matrix(next(panels), part, platform)
    if in_guests:
        draw_map(next(panels), in_guests)
    figure.savefig(path, dpi=110)


def draw_matrix(axes: Axes, outcomes: list[Outcome], platform: str) -> None:
    targets, experiments, cells = grid(outcomes)
    for (target, experiment), outcome in cells.items():
        x, y = experiments.index(experiment), targets.index(target)
        fill = "#b2182b" if outcome.recovered_from else "#d9d9d9" if outcome.fragments else "white"
        axes.add_patch(
            Rectangle((x - 0.48, y - 0.44), 0.96, 0.88, facecolor=fill, edgecolor="grey")
        )
        ink = "white" if outcome.recovered_from else "black"
        text = cell(outcome).replace(f"**{outcome.prize}**", outcome.prize.upper())
        axes.text(x, y, text, ha="center", va="center", c=ink)
    axes.set_title(f"What each attack got (in how many dumps): {platform}")
    axes.set_xticks(range(len(experiments)), experiments)
    axes.set_yticks(range(len(targets)), targets)
    axes.set(xlim=(-0.5, len(experiments) - 0.5), ylim=(len(targets) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)


def kind_of(secret: str) -> str:
    return next(kind for kind, (names, *_) in KINDS.items() if secret in names or not names)


def draw_map(axes: Axes, outcomes: list[Outcome]) -> None:
    targets, _, _ = grid(outcomes)
    for kind, (_, marker, colour, lane) in KINDS.items():
        points = [
            (address / 2**20, targets.index(outcome.target) + lane)
            for outcome in outcomes
            for secret, addresses in outcome.fragments.items()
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
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=len(KINDS), frameon=False)
