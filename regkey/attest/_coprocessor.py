"""The key co-processor: the only process that reads the state. It takes no input.

It writes the public key and then one session after another to a pipe, which holds it back when it
is far enough ahead.
"""

import os
import signal
import sys
from pathlib import Path

from . import _state
from ._process import keep_memory_off_disk, play


def emit(data: bytes) -> None:
    while data:  # a write is cut short if the process is stopped and continued
        data = data[os.write(sys.stdout.fileno(), data) :]


def run(directory: Path) -> None:
    keep_memory_off_disk()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so it ends when the memory does
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server hears that too, and ends us
    master = _state.load(directory)
    emit(master.public.encoded)
    while True:
        counter = _state.take_counter(directory, master)  # durable before its subkeys exist
        emit(master.session(counter))


if __name__ == "__main__":
    play(run)
