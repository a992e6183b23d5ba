"""Remote attestation that survives the exposure of all the attester holds: docs/attestation.md.

The names in `__all__` are public. Unlike the rest of RegKey, this package keeps secrets in the
memory of its own processes. Nothing on the signing path imports it.

Start reading at `_scheme`, the mathematics. The roles are `_coprocessor`, `_memory` behind
`_server`, `_attester` and `_verifier`.
"""

from ._attester import measure, quote
from ._operator import init, serve
from ._verifier import PublicKey, load_public_key

__all__ = ["PublicKey", "init", "load_public_key", "measure", "quote", "serve"]
