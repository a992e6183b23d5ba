"""The generator of Mimosa's assembly: RSA in one small arena, inside a hardware transaction.

Each layer uses only those above it:

    assembler          instructions over fixed registers, loops, and subroutines with no `call`
    layout             what the routines share with the driver, and the map of the arena
    aes, keys          the master key and AES-SIV, wholly in registers
    products           the inner loops, on mulx, adcx and adox
    arithmetic, rsa    Montgomery arithmetic modulo a prime, and the blinded, checked CRT on it
    transaction        XBEGIN, XEND and XABORT
    routines           the three routines of each key size, and their declarations in C

Vector instructions keep to their SSE encodings. VZEROUPPER may abort a transaction, and the
emulator under the RTM model computes some VEX instructions wrongly.
"""
