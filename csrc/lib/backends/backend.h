/* A backend carries requests to the driver, wherever that runs. */
#ifndef RK_BACKEND_H
#define RK_BACKEND_H

#include "driver.h"
#include "page.h"
#include "regkey.h"

#define RK_DAMAGED_TABLES "the core's tables are damaged: they differ from those that were built."

struct rk_vault {
	const struct rk_backend *backend;
	uint8_t check[RK_CHECK_SIZE];
	int fd;	       /* the kernel backend's device, or -1 */
	void *page;    /* the simulated backend's stand-in for DR0-DR3 */
	bool has_ifma; /* and whether it runs the routines for AVX-512 */
	_Atomic bool closed;
	_Atomic unsigned int fd_users; /* an open vault is one, and the last one closes `fd` */
};

struct rk_backend {
	const char *name;
	enum rk_failure other_vault, latched; /* the remedies differ between backends */
	const char
		*to_clear_latch; /* appended to the cause, if it is the same for every front end */

	/* Gives the master key to whatever lies behind `fd`. Only the helper calls it. */
	bool (*receive)(int fd, const uint8_t master[RK_MASTER_SIZE],
			const uint8_t check[RK_CHECK_SIZE]);

	/* Fails if the request could not be delivered. */
	bool (*submit)(const struct rk_vault *vault, struct rk_request *request,
		       enum rk_status *status);
};

/* A vault with neither a device nor a page yet. */
struct rk_vault *rk_vault_new(const struct rk_backend *backend);

/* A new vault that owns `fd`, which is closed on failure. */
struct rk_vault *rk_vault_attach(const struct rk_backend *backend, int fd,
				 const uint8_t check[RK_CHECK_SIZE]);

bool rk_require_open(const struct rk_vault *vault);

/* Keeps `fd` open, whoever closes the vault meanwhile. Fails if it is closed already. */
bool rk_vault_hold_fd(const struct rk_vault *vault);
void rk_vault_release_fd(const struct rk_vault *vault);

/* Lets one run of the helper use the master key, through the descriptor `loan->fd`. */
bool rk_vault_lend(const struct rk_vault *vault, struct rk_transit *loan);
void rk_vault_end_loan(const struct rk_vault *vault, struct rk_transit *loan);

/* Runs a request, whose payload the caller then wipes. Any result but RK_OK sets the error. */
enum rk_status rk_submit(const struct rk_vault *vault, struct rk_request *request);

#endif
