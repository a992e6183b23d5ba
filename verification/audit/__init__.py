"""An audit of the built machine code: `python -m verification.audit`.

It reads the library that ships, and takes nothing from the generator but the offsets in a request
and the verdicts' numbers.
`static` follows secrets along every path. `dynamic` single-steps the routines on this processor.

The rest of this package also works on RegKey's insides: the RTM model, the fuzzer, flawed cores,
direct calls to routines and the driver, and the rig on which the module's guards are tested.
"""
