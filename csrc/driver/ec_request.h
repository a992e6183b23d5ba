/* SPDX-License-Identifier: MIT */
/*
 * The payload for a key on a curve. Numbers are big-endian and of the algorithm's width. A field
 * has room for the widest, and its content starts at its start. On Curve25519, a point or a number
 * is the 32 bytes that its RFC makes of it.
 *
 * RK_GENERATE     nothing -> key
 * RK_IMPORT       scalar = d -> key
 * RK_CHECK_KEY    key -> nothing
 * RK_SIGN_SEALED  key, digest -> r, s. Schnorr: key, the request's message -> point = R, s.
 *                 Ed25519: key, the request's message -> r = R, s
 * RK_NEW_K1       key -> k1
 * RK_COMMIT_SPLIT key, k1, scalar = k2 -> point = R. Not on P-256
 * RK_SIGN_SPLIT   key, k1, scalar = k2, point = R, digest, r or the challenge -> s
 * RK_EXCHANGE     key, point = the peer's -> s = the shared secret
 */
#ifndef RK_EC_REQUEST_H
#define RK_EC_REQUEST_H

#include "request.h"

/* A scalar under the master key. Its tag covers its header and the point too. */
struct rk_blob {
	uint8_t point[2 * RK_NUMBER_SIZE];	       /* scalar * G: x, then y */
	uint8_t wrapped[RK_TAG_SIZE + RK_NUMBER_SIZE]; /* tag, then ciphertext */
};

struct rk_ec_operands {
	struct rk_blob key;
	struct rk_header k1_header;
	struct rk_blob k1;
	uint8_t scalar[RK_NUMBER_SIZE]; /* secret; comes back as zeros */
	uint8_t digest[RK_NUMBER_SIZE];
	uint8_t r[RK_NUMBER_SIZE];
	uint8_t s[RK_NUMBER_SIZE];
	uint8_t point[2 * RK_NUMBER_SIZE];
};

#endif
