"""The matrix as a table and as JSON."""

import json
from dataclasses import asdict

from .trial import Outcome

JSON_VERSION = 1


def cell(outcome: Outcome | None) -> str:
    if outcome is None:
        return ""
    count = f" ({outcome.dumps})" if outcome.dumps > 1 else ""
    if outcome.recovered_from:
        return f"**{outcome.prize}**{count}"
    return f"{', '.join(sorted(outcome.fragments)) or 'nothing'}{count}"


def grid(outcomes: list[Outcome]) -> tuple[list[str], list[str], dict[tuple[str, str], Outcome]]:
    """The targets, the experiments, and what stands where they cross."""
    cells = {(outcome.target, outcome.experiment): outcome for outcome in outcomes}
    longest_row_first = sorted(cells, key=lambda at: -sum(at[0] == row for row, _ in cells))
    experiments = dict.fromkeys(experiment for _, experiment in longest_row_first)
    return list(dict.fromkeys(target for target, _ in cells)), list(experiments), cells


def by_platform(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    platforms = dict.fromkeys(outcome.ran_on for outcome in outcomes)
    return {name: [o for o in outcomes if o.ran_on == name] for name in platforms}


def as_markdown(outcomes: list[Outcome]) -> str:
    lines = []
    for platform, part in by_platform(outcomes).items():
        targets, experiments, cells = grid(part)
        rows = [[platform, *experiments], ["---"] * (1 + len(experiments))]
        rows += [[t, *(cell(cells.get((t, e))) for e in experiments)] for t in targets]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    legend = (
        "**key**: the attacker recovered the private key. **forgery**: a verifier accepted its "
        "quote. Otherwise, the secrets of which the experimenter found a fragment. In brackets, "
        "the number of dumps."
    )
    return "\n".join([*lines, legend, ""])


def as_json(outcomes: list[Outcome]) -> str:
    document = {"version": JSON_VERSION, "outcomes": [asdict(outcome) for outcome in outcomes]}
    return json.dumps(document, indent=2) + "\n"
