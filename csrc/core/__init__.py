"""The generator of RegKey's register-only assembly. It needs only the standard library.

Each layer uses only those above it:

    abi, curves, algorithms    what the core shares with the driver; the table of algorithms
    operands, machine          named values, and routines made of instructions over them
    allocate, render           real registers and assembly text; there is no way to spill
    number, montgomery, field  256-bit arithmetic
    divide, points             modular division and k·G
    aes, siv, master           AES-256, CMAC, key wrapping and the KDF
    keys, ecdsa                the routines that the driver calls
    routines, c_header         the whole core, and its declarations in C
"""
