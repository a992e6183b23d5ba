"""Uses every algorithm on the kernel backend.

every_algorithm.py import             wraps each NAME.plain as NAME.MODE, and prints a result
every_algorithm.py THREADS NAME       is signer.py, but makes keys and prints those
"""

import json
import sys

import signer  # type: ignore[import-not-found]

import regkey
from regkey._algorithms import ON_CURVES
from regkey._native import lib, pem

vault = regkey.Vault.open(backend="kernel")


def generate() -> bytes:
    key = vault.generate(sys.argv[2])
    return pem(lib.rk_key_to_pem, key._handle)


if sys.argv[1] == "import":
    results = {}
    for name, row in ON_CURVES.items():
        for mode in row.modes:
            key = vault.import_key(f"{name}.plain", algorithm=name, mode=mode)
            key.save(f"{name}.{mode}")
            results[f"{name}.{mode}"] = signer.with_regkey(key)().hex()
            if mode == "sealed" and row.family.signs:
                results[f"{name}.batch"] = key.sign_many([b"other"] * 34 + [signer.MESSAGE])[
                    -1
                ].hex()
    print(json.dumps(results))
else:
    signer.serve(int(sys.argv[1]), lambda _: generate)
