class Error(Exception):
    """Any failure of RegKey. The message names the cause, and never holds a secret."""

    __module__ = "regkey"


class InvalidSignature(Error):
    """The signature is not valid for this message and key."""

    __module__ = "regkey"
