"""The guests of the kernel's tests. A test that takes one must leave its log clean."""

import re
from contextlib import ExitStack

import pytest

from .rig import Rig, modules

FAILED = pytest.StashKey[bool]()
TROUBLE = re.compile(r"WARNING:|BUG:|Oops|Call Trace|general protection|refcount_t|soft lockup")


def check_log(rig):
    """Empties the log, so that a shared guest's next test does not answer for this one."""
    log = rig.run("echo the end >/dev/kmsg; dmesg -c").stdout.rpartition("Run /init")[2]
    assert "the end" in log
    assert not TROUBLE.search(log), log


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_rig" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.callspec.params["kernel"]))


def pytest_runtest_makereport(item, call):
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        item.stash[FAILED] = True


@pytest.fixture
def rigs():
    """The rigs from `boot` whose logs must be clean at the end."""
    return []


@pytest.fixture
def boot(kernel, rigs, tmp_path_factory):
    """boot() starts a `Rig` for a test that searches its RAM or spoils it, and for no other.

    `clean_log=False` is for a test that provokes warnings or stops the kernel.
    """
    with ExitStack() as running:

        def start(clean_log=True, **options):
            rig = running.enter_context(Rig(tmp_path_factory.mktemp("rig"), kernel, **options))
            if clean_log:
                rigs.append(rig)
            return rig

        yield start
        for rig in rigs:
            check_log(rig)


@pytest.fixture(scope="session")
def idle_rigs():
    """The shared rigs that no test is using, by kernel."""
    yield (rigs := {})
    for rig in rigs.values():
        rig.close()


@pytest.fixture
def shared_rig(kernel, idle_rigs, tmp_path_factory, request):
    """A `Rig` without its module, which one test hands to the next unless it fails."""
    with ExitStack() as unless_handed_on:
        rig = idle_rigs.pop(kernel, None) or Rig(
            tmp_path_factory.mktemp("rig"), kernel, files=modules(kernel, "flip")
        )
        unless_handed_on.enter_context(rig)
        yield rig
        check_log(rig)
        if FAILED not in request.node.stash:
            rig.tidy()
            unless_handed_on.pop_all()
            idle_rigs[kernel] = rig


@pytest.fixture
def rig(shared_rig):
    """The shared guest, with its module freshly loaded and unlocked."""
    shared_rig.load()
    return shared_rig
