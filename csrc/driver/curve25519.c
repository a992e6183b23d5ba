// SPDX-License-Identifier: MIT
/* The servers for Ed25519 and X25519. All but a signature is a request as on any other curve. */
#include "ec_request.h"
#include "ec_server.h"
#include "passes.h"

static enum rk_status serve_x25519(const struct rk_order *order)
{
	return rk_ec_serve(order, NULL);
}

static enum rk_status serve_ed25519(const struct rk_order *order)
{
	return order->request->operation == RK_SIGN_SEALED ? rk_sign_in_two_passes(order)
							   : rk_ec_serve(order, NULL);
}

const struct rk_server rk_x25519_server = {
	RK_EC_PAYLOAD,
	.serve = serve_x25519,
};

const struct rk_server rk_ed25519_server = {
	RK_EC_PAYLOAD,
	.takes_long_messages = true,
	.serve = serve_ed25519,
};
