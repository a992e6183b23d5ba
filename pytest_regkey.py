"""RegKey's fixtures for pytest. See docs/experiment.md.

pytest loads this in every run, so it stands outside the package, and imports that only on demand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pytest

if TYPE_CHECKING:
    from regkey.experiment import GuestProcess, KnownKey, Process
    from regkey.lab import Guest

T = TypeVar("T")


@pytest.fixture
def known_key(request: pytest.FixtureRequest) -> KnownKey:
    """A new test key: ecdsa-p256, or any kind that is given by indirect parametrization."""
    from regkey.experiment import KnownKey

    return KnownKey.generate(getattr(request, "param", "ecdsa-p256"))


@pytest.fixture
def known_key_file(known_key: KnownKey, tmp_path: Path) -> Path:
    """`known_key`, saved as PEM, or as its raw bytes or text if its kind has no PEM."""
    path = known_key.save(tmp_path / "known-key")
    is_pem = path.read_bytes().startswith(b"-----BEGIN ")
    return path.rename(path.with_suffix(".pem")) if is_pem else path


@pytest.fixture
def start_process() -> Iterator[Callable[..., Process]]:
    """Starts a `Process`, which ends with the test."""
    from regkey.experiment import Process

    yield from starter(Process)


@pytest.fixture
def start_guest_process() -> Iterator[Callable[..., GuestProcess]]:
    """Starts a `GuestProcess`, which ends with the test, as does a guest that it boots."""
    from regkey.experiment import GuestProcess

    yield from starter(GuestProcess)


@pytest.fixture
def start_guest() -> Iterator[Callable[..., Guest]]:
    """Boots a `Guest`, which ends with the test."""
    from regkey.lab import Guest

    yield from starter(Guest)


def starter(kind: Callable[..., AbstractContextManager[T]]) -> Iterator[Callable[..., T]]:
    with ExitStack() as running:

        def start(*arguments: Any, **options: Any) -> T:
            return running.enter_context(kind(*arguments, **options))

        yield start
