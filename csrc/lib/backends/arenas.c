#include "arenas.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "backend.h"
#include "keyfiles/error.h"

/* A thread can move to another processor, and a forked child gets all of this as zeros. */
struct slot {
	_Alignas(RK_PAGE_SIZE) uint8_t arena[RK_ARENA_SIZE];
	_Alignas(64) atomic_bool taken;
	atomic_bool locked;
};

static struct slot *slots;
static size_t count;
static int failure;

static void map_slots(void)
{
	size_t size = (count = (size_t)get_nprocs_conf()) * sizeof(*slots);

	slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (slots == MAP_FAILED || madvise(slots, size, MADV_WIPEONFORK) != 0 ||
	    madvise(slots, size, MADV_DONTDUMP) != 0)
		failure = errno;
}

/* Locking keeps a no-tsx key out of swap, so an arena that cannot be locked is never used. */
static bool lock(struct slot *slot)
{
	return slot->locked || (slot->locked = mlock(slot, sizeof(*slot)) == 0);
}

bool rk_arenas_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, map_slots);
	errno = failure;
	if (failure)
		return rk_fail_errno("cannot map the arenas for RSA");
	return lock(&slots[0]) ||
	       rk_fail_errno("cannot lock an arena for RSA in memory (see `ulimit -l`)");
}

static void make_present(struct slot *slot)
{
	for (size_t at = 0; at < sizeof(slot->arena); at += RK_PAGE_SIZE)
		rk_wipe(slot->arena + at, 1);
}

void *rk_arena_take(void)
{
	for (size_t here = (size_t)sched_getcpu(), tried = 1;; tried++) {
		struct slot *slot = &slots[(here + tried - 1) % count];

		if (lock(slot) && !atomic_exchange(&slot->taken, true)) {
			make_present(slot);
			return slot->arena;
		}
		if (tried % count == 0)
			sched_yield();
	}
}

void rk_arena_give_back(void *arena)
{
	atomic_store(&((struct slot *)arena)->taken, false);
}
