"""A record for each processor on which a `Process` can be captured.

The tracer imports this package, so importing it must load only the standard library.
"""

from .x86_64 import X86_64

PROCESSOR = X86_64  # this machine's
