"""The cffi modules, in API mode. Each call through one releases the GIL."""

import re
from pathlib import Path

from cffi import FFI


def binding(package: str, headers: list[str], libraries: list[str], sources: list[str]) -> FFI:
    """`package`._cffi, declaring all of `headers` and compiling `sources` in."""
    ffi = FFI()
    for header in headers:
        ffi.cdef(re.sub(r"(?m)^#.*$", "", Path("csrc", header).read_text()))
    ffi.set_source(
        f"{package}._cffi",
        "".join(f'#include "{header}"\n' for header in headers),
        sources=[f"csrc/{source}" for source in sources],
        define_macros=[("_GNU_SOURCE", "1")],
        include_dirs=["csrc", "csrc/lib", "csrc/driver", "build/native"],
        libraries=libraries,
        extra_link_args=["-Wl,-z,now,-rpath,$ORIGIN/" + "../" * package.count(".") + "_lib"],
    )
    return ffi


SEARCHES = [f"tools/{name}" for name in ("search", "curve", "windows", "sweep", "known_key")]

library = binding("regkey", ["lib/regkey.h"], ["regkey"], [])
bench = binding("regkey.bench", ["tools/loops.h"], ["regkey", "crypto"], ["tools/loops.c"])
forensics = binding(
    "regkey.forensics",
    [f"{name}.h" for name in SEARCHES],
    ["regkey", "crypto"],
    [f"{name}.c" for name in (*SEARCHES, "trusted/plain_key", "trusted/passphrase")],
)
