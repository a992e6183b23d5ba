#include "split.h"

#include "error.h"
#include "hygiene.h"
#include "lanes.h"

/* Covers libcrypto's deepest call from here, and the dynamic linker's if it binds one lazily. */
#define STACK_DEPTH (12 * 1024)

#define ATTEMPTS 4

/* Each k2 comes straight from the kernel: a buffer would hold many of them at once. */
static bool draw_k2(struct rk_lane *lane, uint8_t k2[RK_SCALAR_SIZE])
{
	do {
		if (!rk_random(k2, RK_SCALAR_SIZE))
			return false;
		if (!BN_bin2bn(k2, RK_SCALAR_SIZE, lane->k2))
			return rk_fail_openssl("read k2");
	} while (BN_is_zero(lane->k2) || BN_cmp(lane->k2, EC_GROUP_get0_order(lane->group)) >= 0);
	return true;
}

/* r = x(k2 * G + k1 * G) mod n, or 0 if the sum is the point at infinity. */
static bool compute_r(struct rk_lane *lane, uint8_t r[RK_SCALAR_SIZE])
{
	const EC_GROUP *group = lane->group;
	const BIGNUM *n = EC_GROUP_get0_order(group);
	BN_CTX *context = lane->context;
	bool ok = EC_POINT_mul(group, lane->point, lane->k2, NULL, NULL, context) &&
		  EC_POINT_add(group, lane->point, lane->point, lane->k1_point, context);

	BN_zero(lane->x);
	if (ok && !EC_POINT_is_at_infinity(group, lane->point))
		ok = EC_POINT_get_affine_coordinates(group, lane->point, lane->x, NULL, context) &&
		     (BN_cmp(lane->x, n) < 0 || BN_nnmod(lane->x, lane->x, n, context));
	return (ok && BN_bn2binpad(lane->x, r, RK_SCALAR_SIZE) > 0) ||
	       rk_fail_openssl("compute k2 * G");
}

/* Not inlined, so that its frame lies in the part of the stack that is wiped. */
__attribute__((noinline)) static bool sign_on_lane(const struct rk_key *key, struct rk_lane *lane,
						   struct rk_request *request)
{
	enum rk_status status = RK_TRY_AGAIN;

	request->operation = RK_SIGN_SPLIT;
	request->k1 = lane->k1;
	/* The core refuses r = 0 as a bad scalar, and asks for another k2 if s = 0. */
	for (int i = 0; i < ATTEMPTS && (status == RK_TRY_AGAIN || status == RK_BAD_SCALAR); i++) {
		if (!draw_k2(lane, request->scalar) || !compute_r(lane, request->r))
			return false;
		status = rk_submit(key->vault, request);
	}
	return status == RK_OK;
}

bool rk_sign_split(const struct rk_key *key, struct rk_request *request)
{
	struct rk_lane *lane;
	bool ok = false;

	rk_block_signals();
	lane = rk_lane_for(key);
	if (lane) {
		ok = sign_on_lane(key, lane, request);
		BN_clear(lane->k2);
		rk_wipe(request->scalar, sizeof(request->scalar));
		rk_wipe_traces(STACK_DEPTH);
	}
	rk_unblock_signals();
	return ok;
}
