/* SPDX-License-Identifier: MIT */
/*
 * The payload for an RSA key. Numbers are big-endian, and start where their field does.
 *
 * RK_IMPORT         key.public_key, input = the parts -> key.wrapped
 * RK_CHECK_KEY      key -> nothing
 * RK_PRIVATE_POWER  key, input -> output = input^d mod n
 */
#ifndef RK_RSA_REQUEST_H
#define RK_RSA_REQUEST_H

#include "request.h"

#define RK_MODULUS_MAX 512
#define RK_RSA_SECRET_MAX (RK_RSA_PARTS * RK_MODULUS_MAX / 2)

struct rk_rsa_key {
	uint8_t public_key[RK_MODULUS_MAX + RK_EXPONENT_SIZE]; /* n, then e */
	uint8_t wrapped[RK_TAG_SIZE + RK_RSA_SECRET_MAX];
};

struct rk_rsa_operands {
	struct rk_rsa_key key;
	uint8_t input[RK_RSA_SECRET_MAX]; /* a number, or the parts to import; always wiped */
	uint8_t output[RK_MODULUS_MAX];
};

#endif
