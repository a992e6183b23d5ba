"""The next step after each failure, where a user of the command line needs other words."""

from .._errors import Error

NEXT_STEPS = {
    "NO_PASSPHRASE": "Give --passphrase-file.",
    "NO_NEW_PASSPHRASE": "Give --new-passphrase-file.",
    "NO_KEY_PASSPHRASE": "Give --key-passphrase-file.",
    "NO_TO_PASSPHRASE": "Give --to-passphrase-file.",
    "NO_TO_VAULT": "Make it with `regkey init --vault`.",
    "NO_VAULT": "Make one with `regkey init`, or choose another with --vault.",
    "OTHER_VAULT_OPENED": "Choose that one with --vault.",
    "NO_TRANSACTIONS": (
        "Make or import the key with --mode sealed, which needs no RTM, or use `regkey rewrap`."
    ),
    "FILE_EXISTS": "Choose another name, or replace it with --force.",
    "PLAIN_KEY": "Protect it with `regkey import`.",
    "NO_KEY_FILE": "`regkey keygen` and `regkey import` make those.",
    "NO_ALGORITHM": "Name its algorithm with -a, such as -a x25519 for WireGuard's.",
    "EXCHANGE_ONLY": "It is for `regkey derive`.",
    "DECRYPTION": (
        "This command refuses PKCS#1 v1.5, which OpenSSL's `pkeyutl` and `cms` write unless "
        "given rsa_padding_mode:oaep. Only the OpenSSL provider decrypts it. Another hash takes "
        "--hash; with OAEP, OpenSSL's default is sha1."
    ),
    "UNVERIFIED": (
        "Give the message's file and then the binary signature's. Name the scheme with -a, and "
        "the hash with --hash, if they are not the default."
    ),
    "VALID_AS_DER": "Verify it with --format der.",
    "VALID_AS_RAW": "Verify it with --format raw.",
    "VALID_AS_PKCS1": "Verify it with --padding pkcs1.",
    "VALID_AS_PSS": "Verify it with --padding pss.",
    "VALID_WITH_STANDARD_ID": "Verify it with --id 1234567812345678, the default.",
    "VALID_WITH_EMPTY_ID": "Verify it with --id ''.",
}


def line_for(error: Error) -> str:
    step = NEXT_STEPS.get(error._failure)
    return f"{error._cause} {step}" if step else str(error)
