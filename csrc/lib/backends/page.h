/*
 * The page that holds a master key on the simulated backend. It is locked in RAM, left out of
 * dumps, and lies between two pages that fault. No descriptor or path leads to its content.
 */
#ifndef RK_PAGE_H
#define RK_PAGE_H

#include "regkey.h"

#define RK_PAGE_SIZE 4096

/* A read-only page that starts with a copy of `master`, or with a random key for NULL. */
void *rk_page_new(const void *master);

/* Leaves zeros in this process's page, which other threads may be reading. Relatives keep theirs.
 */
void rk_page_erase(void *page);
void rk_page_free(void *page);

/* A page that carries a master key to or from one run of the helper. */
struct rk_transit {
	int fd; /* for the helper to inherit: an envelope with the page's descriptor */
	void *page;
};

/* `master` is NULL if the helper is to fill the page. */
bool rk_transit_open(struct rk_transit *transit, const void *master);
void rk_transit_close(struct rk_transit *transit);

/* The helper's side: maps the page, which rk_transit_close() will wipe. */
void *rk_transit_accept(int envelope);

#endif
