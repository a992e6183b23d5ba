"""regkey provider config."""

import os
import re
import sys
from pathlib import Path

from typer import Typer

from .._errors import Error

MODULE = Path(__file__).parent.parent / "_lib" / "provider.so"

CONFIG = """\
# Loads RegKey's provider. Name this file in OPENSSL_CONF.
openssl_conf = openssl_init
config_diagnostics = 1

[openssl_init]
providers = providers

# The default provider must come first, or ordinary EC keys stop working.
[providers]
default = default_provider
regkey = regkey_provider

[default_provider]
activate = 1

[regkey_provider]
module = "{module}"
activate = 1

# This file replaces the system's, so `openssl req` needs these here.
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

commands = Typer()
provider = Typer(help="The OpenSSL 3 provider.", rich_markup_mode=None)
commands.add_typer(provider, name="provider")


def config_for(module: Path) -> str:
    if re.search("[\r\n]", str(module)):
        raise Error(
            "OpenSSL's config cannot name a path with a line break. Install RegKey elsewhere."
        )
    return CONFIG.format(module=re.sub(r'["\\]', r"\\\g<0>", str(module)))


@provider.command()
def config() -> None:
    """Print a whole openssl.cnf that loads the provider."""
    sys.stdout.buffer.write(os.fsencode(config_for(MODULE.absolute())))
