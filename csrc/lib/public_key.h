/* Public keys are libcrypto's. */
#ifndef RK_PUBLIC_KEY_H
#define RK_PUBLIC_KEY_H

#include <openssl/types.h>

#include "algorithm.h"
#include "request.h"

struct rk_public_key {
	const struct rk_algorithm *algorithm;
	EVP_PKEY *key;
	uint8_t point[2 * RK_NUMBER_SIZE]; /* as in a request */
};

/* The public half of a blob, or NULL with no error set if its point is not on the curve. */
EVP_PKEY *rk_blob_public(const struct rk_blob *blob);

/* Our form of the public half of `key`, which stays the caller's. `name` is for errors. */
struct rk_public_key *rk_public_key_of(EVP_PKEY *key, const char *name);

/* Writes a key's point as a request has it. Sets no error. */
bool rk_point_of(const EVP_PKEY *key, const struct rk_algorithm *algorithm, uint8_t *point);

#endif
