/* The helper program, in which alone passphrases and plain keys are in memory. See helper.h. */
#ifndef RK_TRUSTED_H
#define RK_TRUSTED_H

#include "backends/backend.h"
#include "backends/helper.h"
#include "keyfiles/plain/plain.h"

/* wiping.c */

/* Makes libcrypto allocate memory that is locked, and wiped when freed. Call it first. */
bool install_wiping_allocator(void);

/*
 * Call this before reading or making a secret. Where swap is not encrypted, it fails unless enough
 * memory can be locked, and so does any later allocation that cannot be.
 */
bool require_locked_memory(void);

/* Wipes the allocations still alive, the stack and the vector registers. Only exit may follow. */
void wipe_everything(void);

/* master.c */

/* The master key of the job's vault, and that of its new vault. */
bool recover_master(uint8_t master[RK_MASTER_SIZE], const struct rk_job *job, const char *prompt);
bool recover_new_master(uint8_t master[RK_MASTER_SIZE], const struct rk_job *job);

bool create_vault(const struct rk_backend *backend, const struct rk_job *job,
		  struct rk_reply *reply);
bool unlock_vault(const struct rk_backend *backend, const struct rk_job *job,
		  struct rk_reply *reply);
bool change_passphrase(const struct rk_job *job, struct rk_reply *reply);

/* import.c */

bool import_key(const struct rk_backend *backend, const struct rk_job *job, struct rk_reply *reply);
bool generate_key(const struct rk_backend *backend, const struct rk_job *job,
		  struct rk_reply *reply);

/* unwrap.c */

/* A prompt for the passphrase, which is the last moment to think better of it. */
#define BEFORE_UNWRAPPING "Plain keys will pass through RAM. Vault passphrase"

EVP_PKEY *unwrap_key(const uint8_t master[RK_MASTER_SIZE], const struct rk_stored_key *stored,
		     const char *path);

/* rewrap.c */

/* What lasts from one key of a list to the next. It must lie on the stack, to be wiped. */
struct rewrapping {
	bool started;
	uint8_t old_master[RK_MASTER_SIZE], new_master[RK_PAGE_SIZE];
	struct rk_vault new_vault;
};

bool rewrap_key(struct rewrapping *state, const struct rk_job *job, struct rk_reply *reply);

/* export.c */

bool export_key(const struct rk_job *job, struct rk_reply *reply);

#endif
