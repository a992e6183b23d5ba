"""regkey provider config."""

import ctypes
import os
import re
import sys
from pathlib import Path

from .._errors import Error

MODULE = Path(__file__).parent.parent / "_lib" / "provider.so"

# The sections have the names that OpenSSL's own file and Node.js use, so they add to the system's.
CONFIG = """\
# Loads RegKey's provider. Name this file in OPENSSL_CONF.
{base}
[default]
openssl_conf = openssl_init
nodejs_conf = nodejs_init
config_diagnostics = 1

[openssl_init]
providers = provider_sect

[nodejs_init]
providers = provider_sect

# The default provider must come first, or ordinary EC keys stop working.
[provider_sect]
default = default_sect
regkey = regkey_sect

[default_sect]
activate = 1

[regkey_sect]
module = {module}
activate = 1
"""

WITH_SYSTEM = """
# The system's settings: its TLS policy, and what `openssl req`, `ca` and `ts` need.
.include {system}
"""

WITHOUT_SYSTEM = """
# There is no system file to include, so `openssl req`, and OpenSSL 4's `x509`, need these here.
extensions = key_identifiers

[key_identifiers]
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid,issuer

[req]
distinguished_name = name_fields
x509_extensions = v3_ca
string_mask = utf8only

[name_fields]
countryName = Country (two letters)
organizationName = Organisation
commonName = Common name

[v3_ca]
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid:always,issuer
basicConstraints = critical,CA:true
"""


def quoted(path: Path) -> str:
    if re.search("[\r\n]", str(path)):
        raise Error(
            "OpenSSL's config cannot name a path with a line break. Install RegKey elsewhere."
        )
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(path)) + '"'


def system_config() -> Path:
    """What the provider's libcrypto reads when OPENSSL_CONF is not set."""
    directory = ctypes.CDLL(str(MODULE)).X509_get_default_cert_area
    directory.restype = ctypes.c_char_p
    return Path(os.fsdecode(directory()), "openssl.cnf")


def config_for(module: Path, system: Path | None = None) -> str:
    system = system or system_config()
    # A file must not include itself, as it would after `>/etc/ssl/openssl.cnf`.
    usable = system.is_file() and not os.path.samestat(system.stat(), os.fstat(1))
    base = WITH_SYSTEM.format(system=quoted(system)) if usable else WITHOUT_SYSTEM
    return CONFIG.format(base=base, module=quoted(module))


def config() -> None:
    """Print an openssl.cnf that adds the provider to the system's."""
    sys.stdout.buffer.write(os.fsencode(config_for(MODULE.absolute())))
