/* SPDX-License-Identifier: MIT */
/* Intel's restricted transactional memory: whether it works, and how its transactions ended. */
#ifndef RK_RTM_H
#define RK_RTM_H

#include "freestanding.h"

enum rk_outcome {
	RK_COMMITTED,
	RK_CONFLICT,	/* another processor touched the transaction's memory */
	RK_CAPACITY,	/* a line that it wrote had to leave the cache */
	RK_INTERRUPTED, /* or any other cause that the processor does not name */
	RK_OUTCOMES
};

struct rk_rtm {
	uint64_t works;
	uint64_t outcomes[RK_OUTCOMES];
};

/* Sets `works` if the processor advertises RTM and commits an empty transaction. */
void rk_rtm_probe(struct rk_rtm *rtm);

/* Both are thread-safe. `status` is what XBEGIN left in eax. */
void rk_rtm_count_commit(struct rk_rtm *rtm);
void rk_rtm_count_abort(struct rk_rtm *rtm, uint32_t status);

#endif
