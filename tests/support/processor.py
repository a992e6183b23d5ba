"""Skips the tests of routines that this processor cannot run."""

import pytest

from verification.audit.core import HAS_IFMA

NO_IFMA = "this processor has no AVX-512 IFMA; in `make test-all`, Bochs has"
needs_ifma = pytest.mark.skipif(not HAS_IFMA, reason=NO_IFMA)


def where_they_run(names):
    return [pytest.param(name, marks=[needs_ifma] * ("ifma" in name)) for name in names]
