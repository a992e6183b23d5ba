/* A private key as the library holds it: wrapped, so all of this is public. */
#ifndef RK_KEY_H
#define RK_KEY_H

#include "backend.h"

struct rk_key {
	const struct rk_vault *vault;
	const struct rk_algorithm *algorithm;
	struct rk_blob blob;
};

#endif
