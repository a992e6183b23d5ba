"""The OTS-SKE paper's Table I, at its parameters and at ours, beside ECDSA."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec

from .._measure import Spread, speedup
from .._setting import Setting, platform
from .._table import Panel, Row, Table

LIBRARY = "py-arkworks-bls12381"

# The paper's milliseconds for OTS-SKE and for its ECDSA.
OPERATIONS = {
    "masks V": (131.4, None),
    "aux": (4, None),
    "subkeys": (253.2, None),
    "serialisation": (None, None),
    "key generation": (388.6, 21.2),
    "signing": (3.4, 23.1),
    "verification": (127.3, 74.2),
    "full signing": (None, None),
    "full verification": (None, None),
}
PAPERS_COLUMNS = "paper's OTS-SKE", "paper's ECDSA"
NOTES = [
    "Key generation is the four steps before it. ECDSA is cryptography's, on P-256.",
    "The paper has t = 4 and n = 32, which is forgeable, and MIRACL on a Core i7-7820HQ.",
]

Round = Mapping[str, Mapping[str, float]]  # microseconds, by contender and operation


def milliseconds(rounds: list[Round], contender: str, operation: str) -> list[float]:
    return [times[contender][operation] / 1000 for times in rounds if operation in times[contender]]


def table_one(runs: dict[str, list[Round]]) -> Iterator[Row]:
    everything = [times for rounds in runs.values() for times in rounds]
    for operation, printed in OPERATIONS.items():
        ecdsa = milliseconds(everything, "ECDSA", operation)
        yield {
            "operation": operation,
            **{name: Spread.of(milliseconds(run, "ours", operation)) for name, run in runs.items()},
            "ECDSA": Spread.of(ecdsa) if ecdsa else None,
            **dict(zip(PAPERS_COLUMNS, printed, strict=True)),
        }


def against_algorithm_3(name: str, rounds: list[Round]) -> Row:
    ours, theirs = (milliseconds(rounds, who, "key generation") for who in ("ours", "Algorithm 3"))
    times = {"ours, ms": Spread.of(ours), "Algorithm 3, ms": Spread.of(theirs)}
    return {"parameters": name, **times, "speed-up": speedup(ours, theirs)}


def study(setting: Setting) -> Iterator[Table]:
    if not find_spec(LIBRARY.replace("-", "_")):
        setting.missing.add(LIBRARY)
        return
    from .._ots_ske import PARAMETERS, timed_rounds

    runs: dict[str, list[Round]] = {}
    for parameters in PARAMETERS:
        rounds = runs[f"t = {parameters.t}, n = {parameters.n}"] = []
        for times in timed_rounds(parameters, setting.rounds(long=True)):
            rounds.append(times)
            setting.tick()

    ran_on = platform("Python, with no backend")
    method = setting.method(
        "Milliseconds for one session, from bytes to bytes, with no file or socket.", long=True
    )
    panel = Panel((*runs, "ECDSA", *PAPERS_COLUMNS), "time (ms)", log=True)
    yield Table(
        "attest",
        "The OTS-SKE paper's Table I",
        ran_on,
        method,
        list(table_one(runs)),
        ("operation",),
        (panel,),
        NOTES,
    )

    method = setting.method(
        "Algorithm 3 is done literally, on the same library. Serialisation counts.", long=True
    )
    rows = [against_algorithm_3(*run) for run in runs.items()]
    panel = Panel(("speed-up",), "speed-up (× Algorithm 3's speed)", reference=1)
    yield Table(
        "attest-keygen", "OTS-SKE's key generation", ran_on, method, rows, ("parameters",), (panel,)
    )
