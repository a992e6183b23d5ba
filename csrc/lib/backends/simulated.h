/*
 * The simulated backend: the driver runs in this process, and one page stands in for DR0-DR3.
 * It keeps keys out of the process's ordinary memory. It resists neither root nor a cold boot.
 */
#ifndef RK_SIMULATED_H
#define RK_SIMULATED_H

#include "backend.h"

extern const struct rk_backend rk_simulated_backend;

/* A vault with its own copy of the master key, or with a random key for NULL. */
struct rk_vault *rk_simulated_open(const void *master);

/*
 * Makes a vault of a page that stays the caller's, and that starts with the master key. It is for
 * the helper, whose stack is wiped however it ends. Neither close nor free it.
 */
bool rk_simulated_borrow(struct rk_vault *vault, uint8_t page[RK_PAGE_SIZE]);

/* Whether RTM works, and how this process's transactions ended. */
struct rk_rtm *rk_simulated_rtm(void);

/* Computes the check value of a master key that lies in memory. */
void rk_check_value(const void *master, uint8_t check[RK_CHECK_SIZE]);

#endif
