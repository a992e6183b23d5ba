"""`python -m verification.proof [PATTERN]` proves the routines whose names match, or all."""

import re
import sys

from ..audit.binary import symbols
from ..audit.core import LIBRARY
from .library import LISTED, prove_all, summed

names = sorted(name for name in symbols(LIBRARY) if re.search("".join(sys.argv[1:]), name))
if not names:
    sys.exit(f"error: no routine's name matches {sys.argv[1]}")
print(f"{'routine':42}{'proved':>7}{'formulas':>10}{'listed':>8}")
reports = []
for report in prove_all(LIBRARY, names):
    counts = (x.total() or "" for x in (report.proved, report.formulas, report.unproved))
    print("{:42}{:7}{:10}{:8}".format(report.name, *counts).rstrip(), flush=True)
    print(*(f"    {failure}\n" for failure in report.failures), sep="", end="")
    reports.append(report)

proved, listed = summed(r.proved for r in reports), summed(r.unproved for r in reports)
failures = sum(len(report.failures) for report in reports)
print()
for reason, why in LISTED.items():
    if listed[reason]:
        print(f"{listed[reason]:4} × {reason}. {why}")
    elif not sys.argv[1:]:
        print(f"unproved.toml lists {reason}, which nothing needs")
        failures += 1
print(f"\n{summed(r.formulas for r in reports).total()} formulas follow the group law")
print(f"{sum(r.loops for r in reports)} loops are held to the count that they need")
if failures:
    sys.exit(f"failures: {failures}")
print(f"{proved.total()} operations proved, {listed.total()} listed as unproved")
