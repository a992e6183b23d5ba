/*
 * A page from memfd_secret is shared with forked relatives, and Linux wipes it after the last one.
 * Without that call each process has a private page, and wipes it on closing the vault or at exit.
 */
#include "page.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/envelope.h"
#include "base/hygiene.h"
#include "driver.h"
#include "keyfiles/error.h"

#ifndef SYS_memfd_secret
#define SYS_memfd_secret 447
#endif

#define GUARDED_SIZE (3 * RK_PAGE_SIZE)

static struct private_page {
	void *page;
	struct private_page *next;
} *private_pages;

static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;

/* A signal's handler may call exit() or fork(), which both take the mutex. */
static void lock_list(void)
{
	rk_block_signals();
	pthread_mutex_lock(&list_mutex);
}

static void unlock_list(void)
{
	pthread_mutex_unlock(&list_mutex);
	rk_unblock_signals();
}

/* A child inherits no memory locks, and a daemon outlives the parent that held them. */
static void relock_in_child(void)
{
	for (struct private_page *entry = private_pages; entry; entry = entry->next)
		mlock(entry->page, RK_PAGE_SIZE);
	unlock_list();
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(lock_list, unlock_list, relock_in_child);
}

static void wipe(void *page)
{
	if (mprotect(page, RK_PAGE_SIZE, PROT_READ | PROT_WRITE) == 0)
		rk_wipe(page, RK_MASTER_SIZE);
}

__attribute__((destructor)) static void wipe_at_exit(void)
{
	lock_list();
	for (struct private_page *entry = private_pages; entry; entry = entry->next)
		wipe(entry->page);
	unlock_list();
}

static bool remember_private(void *page)
{
	struct private_page *entry = rk_allocate(sizeof(*entry));

	if (!entry)
		return false;
	lock_list();
	*entry = (struct private_page){ page, private_pages };
	private_pages = entry;
	unlock_list();
	return true;
}

static void wipe_if_private(void *page)
{
	struct private_page **link = &private_pages, *entry;

	lock_list();
	while ((entry = *link) && entry->page != page)
		link = &entry->next;
	if (entry) {
		wipe(page);
		*link = entry->next;
	}
	unlock_list();
	free(entry);
}

/* The key passes through no register, from which a signal or a core file could take it. */
static void copy_master(void *to, const void *from)
{
	size_t size = RK_MASTER_SIZE;

	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* The descriptor of a new page of zeros, or -1. */
static int create_file(bool *is_secret)
{
	int fd = (int)syscall(SYS_memfd_secret, O_CLOEXEC);

	*is_secret = fd >= 0;
	if (!*is_secret)
		fd = memfd_create("regkey-master", MFD_CLOEXEC);
	if (fd >= 0 && ftruncate(fd, RK_PAGE_SIZE) == 0)
		return fd;
	rk_fail_errno("cannot make a page for the master key");
	if (fd >= 0)
		close(fd);
	return -1;
}

static void unmap(void *page)
{
	munmap((uint8_t *)page - RK_PAGE_SIZE, GUARDED_SIZE);
}

static void *map(int fd, int sharing)
{
	uint8_t *guard = mmap(NULL, GUARDED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *page = guard == MAP_FAILED
			     ? MAP_FAILED
			     : mmap(guard + RK_PAGE_SIZE, RK_PAGE_SIZE, PROT_READ | PROT_WRITE,
				    sharing | MAP_FIXED | MAP_LOCKED, fd, 0);

	if (page != MAP_FAILED && madvise(page, RK_PAGE_SIZE, MADV_DONTDUMP) == 0)
		return page;
	rk_fail_errno("cannot lock the master key's page in memory (see `ulimit -l`)");
	if (guard != MAP_FAILED)
		munmap(guard, GUARDED_SIZE);
	return NULL;
}

/* What is written to a private mapping never reaches its file, which only gives it a name. */
void *rk_page_new(const void *master)
{
	bool is_secret;
	int fd = create_file(&is_secret);
	void *page;

	if (fd < 0)
		return NULL;
	page = map(fd, is_secret ? MAP_SHARED : MAP_PRIVATE);
	close(fd);
	if (!page)
		return NULL;
	if (!(is_secret || remember_private(page)) ||
	    !(master || rk_random(page, RK_MASTER_SIZE))) {
		rk_page_free(page);
		return NULL;
	}
	if (master)
		copy_master(page, master);
	mprotect(page, RK_PAGE_SIZE, PROT_READ);
	return page;
}

void rk_page_erase(void *page)
{
	wipe_if_private(page);
	mmap(page, RK_PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void rk_page_free(void *page)
{
	wipe_if_private(page);
	unmap(page);
}

bool rk_transit_open(struct rk_transit *transit, const void *master)
{
	bool is_secret;
	int fd = create_file(&is_secret);

	if (fd < 0)
		return false;
	transit->page = map(fd, MAP_SHARED);
	transit->fd = transit->page ? rk_envelope_seal(fd) : -1;
	if (transit->page && transit->fd < 0) {
		rk_fail_errno("cannot share the master key's page with the helper");
		unmap(transit->page);
	}
	close(fd); /* before there is anything to read through it */
	if (transit->fd >= 0 && master)
		copy_master(transit->page, master);
	return transit->fd >= 0;
}

void rk_transit_close(struct rk_transit *transit)
{
	wipe(transit->page);
	unmap(transit->page);
	close(transit->fd);
}

void *rk_transit_accept(int envelope)
{
	int fd = rk_envelope_open(envelope);
	void *page;

	if (fd < 0) {
		rk_fail_errno("the helper did not get the master key's page");
		return NULL;
	}
	page = map(fd, MAP_SHARED);
	close(fd);
	return page;
}
