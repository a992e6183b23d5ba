import re

import pytest

TROUBLE = re.compile(r"WARNING:|BUG:|Oops|Call Trace|general protection|refcount_t|soft lockup")


@pytest.fixture
def rigs():
    """Those that `boot` started."""
    return []


@pytest.fixture
def boot(boot, rigs):
    """Every test here must also leave the kernel's log clean."""
    yield lambda **options: rigs.append(boot(**options)) or rigs[-1]
    for rig in rigs:
        log = rig.run("dmesg").stdout
        assert "regkey" in log
        assert not TROUBLE.search(log[log.index("Run /init") :]), log
