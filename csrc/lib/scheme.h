/* The two ends of a signature that hold no secret: hashing the message, and encoding (r, s). */
#ifndef RK_SCHEME_H
#define RK_SCHEME_H

#include "regkey.h"
#include "request.h"

/* e: the digest's leftmost bits, or the whole of a shorter one, as a big-endian number. */
bool rk_digest(const struct rk_scheme *scheme, const uint8_t *message, size_t size,
	       uint8_t e[RK_SCALAR_SIZE]);

/* Writes r || s, or minimal DER, and returns the size. */
size_t rk_encode_signature(uint8_t *out, const uint8_t r[RK_SCALAR_SIZE],
			   const uint8_t s[RK_SCALAR_SIZE], bool raw);

#endif
