"""`regkey unlock` without the command line's imports, which take an emulated guest two seconds."""

from regkey._native import Passphrase, checked, lib


def unlock() -> None:
    source = Passphrase("passphrase")
    checked(lib.rk_kernel_unlock(b"vault.json", source.handle))


if __name__ == "__main__":
    unlock()
