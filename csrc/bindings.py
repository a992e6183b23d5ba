"""The cffi modules, in API mode. Each call through one releases the GIL."""

import re
from pathlib import Path

from cffi import FFI


def binding(package: str, headers: list[str], sources: list[str], archives: list[str]) -> FFI:
    """`package`._cffi, declaring `headers`, with `sources` and parts of `archives` inside."""
    ffi = FFI()
    for header in headers:
        ffi.cdef(re.sub(r"(?m)^#.*$", "", Path("csrc", f"{header}.h").read_text()))
    ffi.set_source(
        f"{package}._cffi",
        "".join(f'#include "{header}.h"\n' for header in headers),
        sources=[f"csrc/{source}.c" for source in sources],
        extra_objects=[f"build/native/{name}.a" for name in archives],
        define_macros=[("_GNU_SOURCE", "1")],
        include_dirs=[
            "csrc",
            "csrc/lib",
            "csrc/lib/include",
            "csrc/driver",
            "csrc/kmod",
            "build/native",
        ],
        libraries=["regkey", "crypto", "m"],
        extra_link_args=[
            "-Wl,--exclude-libs,ALL",
            "-Wl,-z,now,-rpath,$ORIGIN/" + "../" * package.count(".") + "_lib",
        ],
    )
    return ffi


PEERS = "loops", "secp256k1_loops", "crypto_mb_loops"
LOOPS = [f"bench/{name}" for name in (*PEERS, "field_loops", "steps", "recorder")]
KNOWN = "search", "known_key", "limbs", "text", "xsave"
UNKNOWN = "curve", "windows", "sweep", "words", "factors", "seeds", "schedules"
DECAYED = "decay", "damaged", "blobs", "exponents", "primes", "middle", "beliefs"
SEARCHES = [f"search/{name}" for name in (*KNOWN, *UNKNOWN, *DECAYED)]

library = binding("regkey", ["lib/include/regkey"], [], [])
library.cdef('extern "Python" bool should_stop(void);')  # defined in regkey/_stopping.py
bench = binding("regkey.bench", LOOPS, LOOPS, ["bench"])
forensics = binding(
    "regkey.forensics", SEARCHES, [*SEARCHES, "search/field", "search/sums"], ["search"]
)
