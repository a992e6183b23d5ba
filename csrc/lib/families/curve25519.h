/* The keys of Ed25519 and X25519, which are 32 bytes each. */
#ifndef RK_CURVE25519_H
#define RK_CURVE25519_H

#include "ec.h"

extern const struct rk_key_operations rk_25519_keys;

#endif
