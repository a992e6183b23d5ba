"""The cffi modules, in API mode. Each call through one releases the GIL."""

import re
from pathlib import Path

from cffi import FFI


def binding(package: str, header: str, libraries: list[str], source: str | None = None) -> FFI:
    """`package`._cffi, declaring all of `header` and optionally compiling `source` in."""
    ffi = FFI()
    ffi.cdef(re.sub(r"(?m)^#.*$", "", Path(header).read_text()))
    ffi.set_source(
        f"{package}._cffi",
        f'#include "{Path(header).name}"',
        sources=[source] if source else [],
        include_dirs=[str(Path(header).parent), "csrc/lib"],
        libraries=libraries,
        extra_link_args=["-Wl,-z,now,-rpath,$ORIGIN/" + "../" * package.count(".") + "_lib"],
    )
    return ffi


library = binding("regkey", "csrc/lib/regkey.h", ["regkey"])
bench = binding("regkey.bench", "csrc/tools/loops.h", ["regkey", "crypto"], "csrc/tools/loops.c")
forensics = binding("regkey.forensics", "csrc/tools/search.h", [], "csrc/tools/search.c")
