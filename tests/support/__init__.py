"""What tests of several folders share. Importing this package does not need the signer."""

from .programs import openssl
from .texts import PEM_SAVED_AS, SAVED_AS

__all__ = ["PEM_SAVED_AS", "SAVED_AS", "openssl"]
