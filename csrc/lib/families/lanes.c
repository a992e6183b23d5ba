#include "lanes.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/forks.h"
#include "keyfiles/error.h"
#include "points.h"

/* A thread that takes turns with more keys than this just makes a new k1 more often. */
#define LANES 16

struct lanes {
	struct rk_lane lane[LANES];
	size_t oldest;
};

static pthread_key_t thread_lanes;

static void clear(struct rk_lane *lane)
{
	EC_POINT_free(lane->k1_point);
	EC_POINT_clear_free(lane->point);
	BN_clear_free(lane->k2);
	BN_free(lane->r);
	BN_free(lane->e);
	BN_CTX_free(lane->context);
	*lane = (struct rk_lane){ 0 };
}

static void free_lanes(void *lanes)
{
	for (size_t i = 0; i < LANES; i++)
		clear(&((struct lanes *)lanes)->lane[i]);
	free(lanes);
}

__attribute__((constructor)) static void prepare_lanes(void)
{
	pthread_key_create(&thread_lanes, free_lanes);
}

static struct lanes *my_lanes(void)
{
	struct lanes *lanes = pthread_getspecific(thread_lanes);

	if (lanes)
		return lanes;
	lanes = calloc(1, sizeof(*lanes));
	if (lanes && pthread_setspecific(thread_lanes, lanes) == 0)
		return lanes;
	free(lanes);
	rk_fail("out of memory.");
	return NULL;
}

static bool set_up(struct rk_lane *lane, const struct rk_key *key)
{
	struct rk_ec_operands operands = { 0 };

	clear(lane);
	lane->fork_stamp = rk_fork_stamp();
	lane->group = rk_group(key->algorithm);
	if (!lane->group || rk_ec_submit(key, RK_NEW_K1, &operands, NULL) != RK_OK)
		return false;

	lane->k1_point = rk_point_to_openssl(key->algorithm, operands.k1.point);
	lane->point = EC_POINT_new(lane->group);
	lane->k2 = BN_new();
	lane->r = BN_new();
	lane->e = BN_new();
	lane->context = BN_CTX_new();
	if (!lane->k1_point || !lane->point || !lane->k2 || !lane->r || !lane->e || !lane->context)
		return rk_fail_openssl("prepare for split signing");
	BN_set_flags(lane->k2, BN_FLG_CONSTTIME);
	lane->k1_header = operands.k1_header;
	lane->k1 = operands.k1;
	lane->key = operands.key; /* last, so that a lane that failed matches no key */
	return true;
}

struct rk_lane *rk_lane_for(const struct rk_key *key)
{
	struct lanes *lanes = my_lanes();
	struct rk_blob blob = rk_ec_blob(key);
	struct rk_lane *lane = NULL;

	if (!lanes)
		return NULL;
	for (size_t i = 0; !lane && i < LANES; i++)
		if (memcmp(&lanes->lane[i].key, &blob, sizeof(blob)) == 0)
			lane = &lanes->lane[i];
	if (lane && !rk_forked_since(lane->fork_stamp))
		return lane;
	if (!lane)
		lane = &lanes->lane[lanes->oldest++ % LANES];
	return set_up(lane, key) ? lane : NULL;
}
