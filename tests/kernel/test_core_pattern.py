"""A piped core_pattern, which ignores `ulimit -c 0`. Only a guest's can be changed."""

import pytest

from tests.signer.memory.test_core_files import CRASHES, SIGNER

# As systemd sets it up: a process that changed its user is dumped too. Linux waits for the pipe.
COLLECT = """
printf '#!/bin/sh\\necho >>/tmp/cores\\n' >/tmp/collect; chmod +x /tmp/collect; : >/tmp/cores
set_up() { echo "$1" >kernel/core_pattern; echo $2 | tee kernel/core_pipe_limit >fs/suid_dumpable; }
(cd /proc/sys; set_up '|/tmp/collect' 2)
{}
(cd /proc/sys; set_up core 0)
"""
CASES = {
    "raises": CRASHES["just after raising its limit"],
    "nginx": CRASHES["as a worker of nginx"],
    "setuid": "sign_in_a_thread(); os.setuid(65534); os.abort()",
    "limit-0": "sign_in_a_thread(); resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()",
}


@pytest.mark.exhaustive
def test_no_signer_reaches_a_piped_core_pattern(shared_rig):
    for name, crash in CASES.items():
        shared_rig.put(f"{name}.py", (SIGNER + crash).encode())
    crash_each = f"""for argument in key 'no key'; do
        for name in {" ".join(CASES)}; do python3 -S $name.py "$argument" || true; done
        wc -l </tmp/cores
    done"""
    cores = shared_rig.run(COLLECT.replace("{}", crash_each)).stdout.split()
    assert cores == ["0", str(len(CASES))]
