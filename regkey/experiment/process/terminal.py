"""A victim's output. On a terminal, programs write each line at once, where a pipe would wait."""

import os
import select
import threading
import tty

from .._transcript import Transcript


class Terminal:
    def __init__(self, transcript: Transcript) -> None:
        self._ours, self.theirs = os.openpty()
        tty.setraw(self.theirs)
        os.set_blocking(self._ours, False)
        self._transcript, self._lock, self._open = transcript, threading.Lock(), True
        threading.Thread(target=self._listen, daemon=True).start()

    def read(self) -> None:
        """Bring the transcript up to date."""
        with self._lock:
            for _ in range(256 if self._open else 0):  # more than a terminal holds
                try:
                    self._transcript.add(os.read(self._ours, 1 << 16))
                except OSError as error:
                    self._open = isinstance(error, BlockingIOError)
                    return

    def _listen(self) -> None:
        """Read until the last writer has gone."""
        waiting = select.poll()
        waiting.register(self._ours, select.POLLIN)
        while self._open:
            waiting.poll()
            self.read()
        os.close(self._ours)
