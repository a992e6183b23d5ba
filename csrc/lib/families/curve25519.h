/* The keys of Ed25519 and X25519, which are 32 bytes each. */
#ifndef RK_CURVE25519_H
#define RK_CURVE25519_H

#include "ec.h"

#define RK_25519_SIZE 32

extern const struct rk_key_operations rk_25519_keys;

/* curve25519_points.c: tests of public points, in variable time */

/* Whether an encoded Edwards point has an order that divides 8, or a y that is not below p. */
bool rk_ed25519_is_weak(const uint8_t point[RK_25519_SIZE]);

/* Whether a point is canonically encoded and has the base point's order, as a generated key has. */
bool rk_ed25519_has_prime_order(const uint8_t point[RK_25519_SIZE]);
bool rk_x25519_has_prime_order(const uint8_t point[RK_25519_SIZE]);

#endif
