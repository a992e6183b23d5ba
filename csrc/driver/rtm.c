// SPDX-License-Identifier: MIT
#include "rtm.h"

#define CPUID_RTM (1 << 11) /* in EBX. The same bit of EDX says that it always aborts */
#define STARTED 0xffffffff
#define STATUS_CONFLICT (1 << 2)
#define STATUS_CAPACITY (1 << 3)
#define TRIALS 100

static bool is_advertised(void)
{
	uint32_t eax = 7, ebx, ecx = 0, edx;

	__asm__("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
	return ebx & CPUID_RTM && !(edx & CPUID_RTM);
}

static bool commits(void)
{
	uint32_t status = STARTED;

	__asm__ volatile("xbegin 1f\n1:" : "+a"(status) : : "memory");
	if (status == STARTED)
		__asm__ volatile("xend" : : : "memory");
	return status == STARTED;
}

void rk_rtm_probe(struct rk_rtm *rtm)
{
	int trials = is_advertised() ? TRIALS : 0;

	while (trials-- && !rtm->works)
		rtm->works = commits();
}

static void count(struct rk_rtm *rtm, enum rk_outcome outcome)
{
	__atomic_fetch_add(&rtm->outcomes[outcome], 1, __ATOMIC_RELAXED);
}

void rk_rtm_count_commit(struct rk_rtm *rtm)
{
	count(rtm, RK_COMMITTED);
}

void rk_rtm_count_abort(struct rk_rtm *rtm, uint32_t status)
{
	if (status & STATUS_CAPACITY)
		count(rtm, RK_CAPACITY);
	else
		count(rtm, status & STATUS_CONFLICT ? RK_CONFLICT : RK_INTERRUPTED);
}
