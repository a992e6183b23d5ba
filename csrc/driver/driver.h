/* SPDX-License-Identifier: MIT */
/* The driver checks a request, runs the core and replies. Every backend compiles it unchanged. */
#ifndef RK_DRIVER_H
#define RK_DRIVER_H

#include "challenge.h"
#include "request.h"

enum rk_seed {
	RK_SEED_NONE,
	RK_SEED_HEDGE, /* for a nonce, which is safe even if this repeats: may be buffered */
	RK_SEED_FRESH, /* for a key or a k1: must never repeat, not even across a fork */
};

/* What a backend lends to the driver. */
struct rk_platform {
	/* The master key's check value, held since unlocking. */
	uint8_t check[RK_CHECK_SIZE];

	bool (*random)(uint8_t seed[RK_SEED_SIZE], enum rk_seed quality);
	rk_sha256 *sha256;

	/* Calls `routine` with the master key, in such a way that its registers stay out of RAM. */
	enum rk_verdict (*run)(const struct rk_platform *platform, rk_core_routine *routine,
			       struct rk_core_io *io);
};

/*
 * Serves one request, none of whose fields is trusted. The caller must own its memory and that of
 * `message`, so that they cannot change meanwhile. A message over RK_MESSAGE_MAX is refused unread.
 * Outputs are written only on RK_OK; `scalar` is always wiped.
 */
enum rk_status rk_driver_serve(const struct rk_platform *platform, struct rk_request *request,
			       const uint8_t *message);

#endif
