/* Public keys are libcrypto's. */
#ifndef RK_PUBLIC_KEY_H
#define RK_PUBLIC_KEY_H

#include <openssl/types.h>

#include "algorithm.h"
#include "request.h"

struct rk_public_key {
	const struct rk_algorithm *algorithm;
	EVP_PKEY *key;
};

/* The public half of a blob, or NULL with no error set if its point is not on the curve. */
EVP_PKEY *rk_blob_public(const struct rk_blob *blob);

#endif
