"""Makes the calls in rsa.json on the kernel backend, and prints the results as JSON."""

import json
from pathlib import Path

import regkey

vault, results = regkey.Vault.open(backend="kernel"), {}
for bits, (text, calls) in json.loads(Path("rsa.json").read_text()).items():
    Path(f"{bits}.pem").write_text(text)
    key = vault.load(f"{bits}.pem")
    results[bits] = [
        getattr(key, method)(bytes.fromhex(data), **options).hex()
        for method, data, options in calls
    ]
print(json.dumps(results))
