"""An audit of the built machine code: `python -m verification.audit`.

It reads the library that ships, and takes nothing from the generator but the offsets in a request
and the verdicts' numbers.
`static` follows secrets along every path. `dynamic` single-steps the routines on this processor.

`broken` builds the flawed cores that both must reject. `core`, `driver`, `passes` and `steps` call
the routines and the driver directly, for the audit and for tests.
"""
