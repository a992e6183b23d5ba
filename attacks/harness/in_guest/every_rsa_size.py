"""Does the jobs in rsa.json on the kernel backend, and prints the results as JSON."""

import json
from pathlib import Path

import regkey

vault, results = regkey.Vault.open(backend="kernel"), {}
for bits, job in json.loads(Path("rsa.json").read_text()).items():
    Path(f"{bits}.pem").write_text(job["key"])
    key = vault.load(f"{bits}.pem")
    results[bits] = {
        "pkcs1": [key.sign(bytes.fromhex(text), hash=hash).hex() for hash, text in job["pkcs1"]],
        "pss": key.sign(b"message", padding="pss").hex(),
        "oaep": key.decrypt(bytes.fromhex(job["oaep"])).decode(),
    }

vault.import_key("1024.plain", mode="no-tsx").save("imported.pem")
results["refusals"] = {}
for backend, without_rtm in ("kernel", vault), ("simulated", regkey.Vault.ephemeral()):
    try:
        without_rtm.generate("rsa-4096")
    except regkey.Error as error:
        results["refusals"][backend] = str(error)
print(json.dumps(results))
