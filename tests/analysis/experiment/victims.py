"""What the tests of `Process` do with victim.c."""

import json
import os
import subprocess
import sys
from pathlib import Path

from regkey import forensics
from tests import ROOT

HERE = Path(__file__).parent
SECRET = bytes.fromhex("8c1fd2e5074ba9366d90f17e23c85ab4e60d7139fa52c7089b4e26d3a1f5806c")

# Root without capabilities has an ordinary user's rights over processes, and can still read the
# tests wherever they lie.
WITHOUT_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
AS_A_USER = """
import json, sys
from regkey.experiment import Process
from tests.analysis.experiment.victims import *
with Process(sys.argv[1:], ready="ready") as victim:
    {}
"""


def compile_victim(path, *more_flags):
    flags = "-O1", "-D_GNU_SOURCE", "-Wall", "-Werror", "-pthread", "-Wl,-z,now", *more_flags
    subprocess.run(["cc", *flags, "-o", path, HERE / "victim.c"], check=True)
    return path


def compile_32_bit_victim(path):
    flags = "-m32", "-O1", "-nostdlib", "-static", "-fno-pie", "-fno-stack-protector"
    subprocess.run(["cc", *flags, "-o", path, HERE / "victim32.c"], check=True)
    return path


def order(victim, line):
    victim.send(line)
    victim.wait_for("done")


def places(dump):
    findings = forensics.find_secrets(dump, {"secret": SECRET})
    assert findings.complete
    return {hit.region for hit in findings.hits if hit.whole}


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])


def as_a_user(program, *statements):
    """Run statements about `victim` with no privilege, and give the last one's value."""
    *steps, last = statements
    script = AS_A_USER.format("; ".join([*steps, f"print(json.dumps({last}, default=sorted))"]))
    prefix = WITHOUT_CAPABILITIES if os.geteuid() == 0 else []
    command = [*prefix, sys.executable, "-c", script, *program]
    return json.loads(subprocess.check_output(command, cwd=ROOT))
