/* The reasons for which any family rejects a signature. */
#ifndef RK_VERDICTS_H
#define RK_VERDICTS_H

#include "keyfiles/error.h"

static inline enum rk_verification wrong_size(size_t expected)
{
	rk_fail("the signature does not have the %zu bytes of a raw one.", expected);
	return RK_INVALID;
}

static inline enum rk_verification mismatch(void)
{
	rk_fail("the signature does not match this message, key and hash.");
	return RK_INVALID;
}

#endif
