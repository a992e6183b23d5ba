"""Each `enum rk_failure` as an exception, with the next step in the words of the Python API."""

import os

from ._errors import (
    Error,
    InvalidKey,
    InvalidSignature,
    Locked,
    Unsupported,
    WrongPassphrase,
    WrongVault,
)
from ._values import Handle

FAILURES: dict[str, tuple[type[Error], str]] = {
    "OTHER": (Error, ""),
    "UNSUPPORTED": (Unsupported, ""),
    "INVALID_KEY": (InvalidKey, ""),
    "WRONG_PASSPHRASE": (WrongPassphrase, ""),
    "NO_PASSPHRASE": (Error, "Give passphrase_file=."),
    "NO_NEW_PASSPHRASE": (Error, ""),
    "NO_KEY_PASSPHRASE": (Error, "Give passphrase_file=."),
    "NO_TO_PASSPHRASE": (Error, "Give to_passphrase_file=."),
    "NO_VAULT": (Error, "Make one with Vault.create, or give another path."),
    "NO_TO_VAULT": (Error, "Make it with Vault.create."),
    "OTHER_VAULT_OPENED": (WrongVault, "Open that one."),
    "OTHER_VAULT_UNLOCKED": (WrongVault, "To change, run `regkey lock`, then `regkey unlock`."),
    "CLOSED": (Locked, ""),
    "LOCKED": (Locked, "Run `regkey unlock`."),
    "KERNEL_LATCHED": (Error, "`regkey unlock` checks the tables, and goes on if they are whole."),
    "NO_MODULE": (Error, "Run `modprobe regkey`, or `regkey kmod install`."),
    "MODULE_NOT_LOADED": (Error, "Run `modprobe regkey`, then `regkey unlock`."),
    "MODULE_VERSION": (Error, "Install the module again, with `regkey kmod install`."),
    "NO_TRANSACTIONS": (
        Unsupported,
        'Make or import the key with mode="sealed", which needs no RTM, or rewrap it.',
    ),
    "FILE_EXISTS": (Error, "Choose another name, or replace it with overwrite=True."),
    "PLAIN_KEY": (InvalidKey, "Protect it with Vault.import_key."),
    "NO_KEY_FILE": (InvalidKey, "PrivateKey.save writes those."),
    "NO_ALGORITHM": (InvalidKey, "Name its algorithm with algorithm=."),
    "EXCHANGE_ONLY": (Unsupported, "It is for PrivateKey.exchange."),
    "DECRYPTION": (
        Error,
        "RegKey refuses PKCS#1 v1.5, which OpenSSL's pkeyutl and cms write by default, except in "
        "its OpenSSL provider. Another hash takes hash=; with OAEP, OpenSSL's default is sha1.",
    ),
    "VALID_AS_DER": (InvalidSignature, 'Verify it with format="der".'),
    "VALID_AS_RAW": (InvalidSignature, 'Verify it with format="raw".'),
    "VALID_AS_PKCS1": (InvalidSignature, 'Verify it with padding="pkcs1".'),
    "VALID_AS_PSS": (InvalidSignature, 'Verify it with padding="pss".'),
    # The search for a known key finds this one.
    "UNVERIFIED": (
        Error,
        "Give each as (message, signature), and name the hash with hash= if it is not the default.",
    ),
    # _ids.py finds these two.
    "VALID_WITH_STANDARD_ID": (
        InvalidSignature,
        'Verify it with id="1234567812345678", the default.',
    ),
    "VALID_WITH_EMPTY_ID": (InvalidSignature, 'Verify it with id="".'),
}


def error_for(failure: str, cause: str, kind: type[Error] | None = None) -> Error:
    usual, step = FAILURES[failure]
    error = (kind or usual)(f"{cause} {step}" if step else cause)
    error._failure, error._cause = failure, cause
    return error


def last_failure_in(ffi: Handle, lib: Handle, kind: type[Error] | None = None) -> Error:
    """This thread's last failure in a cffi module that declares csrc/keyfiles/keyfiles.h."""
    name = ffi.string(ffi.cast("enum rk_failure", lib.rk_last_failure())).removeprefix("RK_E_")
    return error_for(name, os.fsdecode(ffi.string(lib.rk_last_error())), kind)
