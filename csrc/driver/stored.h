/* SPDX-License-Identifier: MIT */
/* The parts of a key that are the same in a request and in a key file. */
#ifndef RK_STORED_H
#define RK_STORED_H

#include "freestanding.h"

#define RK_CHECK_SIZE 16
#define RK_TAG_SIZE 16
#define RK_NUMBER_SIZE 48
#define RK_EXPONENT_SIZE 16
#define RK_RSA_PARTS 5 /* p, q, d mod (p - 1), d mod (q - 1) and 1/q mod p: half a modulus each */

struct rk_header {
	uint8_t version;
	uint8_t kind;
	uint8_t algorithm;
	uint8_t mode;
};

#endif
