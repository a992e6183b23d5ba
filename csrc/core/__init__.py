"""The generator of RegKey's assembly. It needs only the standard library.

Each layer uses only those above it:

    abi, curves          what the core shares with the driver; the curves' constants
    asm/                 values, instructions, targets, the checks and the allocator
    algorithms           the table of algorithms
    jobs                 how a family lists its routines
    arith/               fields, division, points and big numbers
    wrap/                AES, CMAC, SIV and the KDF
    schemes/             the routines of each family. Start reading at ecdsa.py
    routines, c_header   the whole core, and its declarations in C
"""
