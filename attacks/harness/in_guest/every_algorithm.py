"""Uses every algorithm on the kernel backend.

every_algorithm.py import                 wraps each NAME.plain as NAME.MODE, and prints a result
every_algorithm.py LOG generate NAME      makes keys without pause, and appends them to LOG
"""

import json
import sys
from pathlib import Path

import regkey
from regkey._algorithms import ON_CURVES
from regkey._native import lib, pem
from regkey.bench._loops import regkey_loop

vault = regkey.Vault.open(backend="kernel")

if sys.argv[1] == "import":
    results = {}
    for name, row in ON_CURVES.items():
        for mode in row.modes:
            key = vault.import_key(f"{name}.plain", algorithm=name, mode=mode)
            key.save(f"{name}.{mode}")
            results[f"{name}.{mode}"] = regkey_loop(key)(1).hex()
    print(json.dumps(results))
else:
    with Path(sys.argv[1]).open("ab", buffering=0) as log:
        for _ in range(100_000):
            key = vault.generate(sys.argv[3])
            log.write(pem(lib.rk_key_to_pem, key._handle) + b"\n")
