"""Starts the victim, under ptrace from its first instruction."""

import os
import signal

from .dumpable import install_filter, needs_filter
from .linux import OPTIONS, SEIZE, prctl, ptrace

PR_SET_CHILD_SUBREAPER = 36


def launch(argv: list[bytes], environment: dict[bytes, bytes]) -> int:
    """Gives the victim's pid once its exec has succeeded."""
    # Yama lets a user read only descendants, so a daemon must become our child, and not init's.
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    (seized, go), (failure, failed) = os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.close(go)
            for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
                signal.signal(number, signal.SIG_DFL)
            if os.read(seized, 1):
                if needs_filter():
                    install_filter()
                os.execvpe(argv[0], argv, environment)
        except OSError as error:
            os.write(failed, bytes([error.errno or 0]))
        finally:
            os._exit(127)
    os.close(failed)
    ptrace(SEIZE, pid, 0, OPTIONS)
    os.write(go, b"!")
    if code := os.read(failure, 1):
        raise OSError(code[0], os.strerror(code[0]), os.fsdecode(argv[0]))
    return pid
