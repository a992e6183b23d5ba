"""Sign with private keys that exist in plain form only inside CPU registers.

The names in `__all__` are the public API; see docs/api.md.
"""

from ._errors import Error, InvalidSignature
from ._private_key import PrivateKey
from ._public_key import PublicKey, load_public_key
from ._vault import Vault

__all__ = ["Error", "InvalidSignature", "PrivateKey", "PublicKey", "Vault", "load_public_key"]
