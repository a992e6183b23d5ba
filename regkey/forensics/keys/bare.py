"""A key that is any string of bytes of the right size."""

import os
from collections.abc import Mapping
from typing import ClassVar, Self

from ..._errors import InvalidKey
from .kind import Kind, Source


class BareKind(Kind):
    """A kind whose keys do not show their algorithm, and so are read only under its name."""

    algorithms: ClassVar[Mapping[str, int]]  # the bytes of a new key, for each name
    any_size: ClassVar[bool] = False  # whether a key of another size is valid too

    @classmethod
    def read(cls, source: Source) -> Self | None:
        if source.plain or source.algorithm is None or source.algorithm not in cls.algorithms:
            return None
        size, needed = len(source.content), cls.algorithms[source.algorithm]
        if size != needed and not cls.any_size:
            raise InvalidKey(f"a key for {source.algorithm} has {needed} bytes, not {size}.")
        return cls(source)

    @classmethod
    def generate(cls, algorithm: str) -> Self | None:
        size = cls.algorithms.get(algorithm)
        return cls(Source(os.urandom(size), algorithm)) if size else None
