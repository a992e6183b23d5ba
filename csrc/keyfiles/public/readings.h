/* Reads a public key from any file that has one, RegKey's key files and bare hex included. */
#ifndef RK_READINGS_H
#define RK_READINGS_H

#include "key_types.h"
#include "keyfiles/input.h"

/* Takes `key` as one of `type`, and frees it. A NULL `type` passes its failure on. */
bool rk_adopt(struct rk_reading *public, EVP_PKEY *key, const struct rk_key_type *type);

/*
 * The key for the algorithm `wanted`. If that is NULL, hex may be a key for several, and gives up
 * to RK_READINGS_MAX. Returns how many, or 0. The caller frees each one's `key`.
 */
size_t rk_readings_in(const struct rk_input *input, const char *wanted, const char *path,
		      struct rk_reading *keys);

/* Whether the input is a RegKey key file or bare hex, the two forms that libcrypto lacks. */
bool rk_is_own_form(const struct rk_input *input);

/* Checks that `wanted` is NULL or an algorithm, and reads the file. */
bool rk_read_public_input(struct rk_input *input, const char *path, const char *wanted);

#endif
