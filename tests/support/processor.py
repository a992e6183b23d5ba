"""Skips the tests of routines that this processor cannot run."""

import pytest

from csrc.core import routines
from verification.audit.core import HAS_IFMA

NO_IFMA = "this processor has no AVX-512 IFMA; in `make test-all`, Bochs has"
needs_ifma = pytest.mark.skipif(not HAS_IFMA, reason=NO_IFMA)


def where_they_run(names, is_for_ifma=routines.needs_ifma):
    return [pytest.param(name, marks=[needs_ifma] * is_for_ifma(name)) for name in names]
