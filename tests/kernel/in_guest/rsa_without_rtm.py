"""Imports 1024.plain in mode no-tsx, and prints why each backend refuses transactional."""

import regkey

kernel = regkey.Vault.open(backend="kernel")
kernel.import_key("1024.plain", mode="no-tsx").save("imported.pem")
for vault in kernel, regkey.Vault.ephemeral():
    try:
        vault.generate("rsa-4096", mode="transactional")
    except regkey.Error as error:
        print(error)
