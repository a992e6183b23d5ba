/* The helper program, in which alone passphrases and plain keys are in memory. See lib/helper.h. */
#ifndef RK_TRUSTED_H
#define RK_TRUSTED_H

#include <openssl/types.h>

#include "backend.h"
#include "helper.h"

/* main.c */

const struct rk_backend *backend_of(const struct rk_job *job);

/* wiping.c */

/* Makes libcrypto allocate memory that is locked, and wiped when freed. Call it first. */
bool install_wiping_allocator(void);

/* Wipes the allocations still alive, the stack and the vector registers. Only exit may follow. */
void wipe_everything(void);

/* passphrase.c */

struct passphrase {
	size_t size;
	char text[RK_PASSPHRASE_MAX];
};

/* `option` is the flag that would name a file instead, for when there is no terminal. */
bool get_passphrase(struct passphrase *out, const struct rk_passphrase_source *source,
		    const char *prompt, const char *option);

/* The same, but it refuses an empty one, and a terminal asks twice. */
bool get_new_passphrase(struct passphrase *out, const struct rk_passphrase_source *source,
			const char *option);

/* Turns the echo back on if a prompt is waiting. */
void restore_terminal(void);

/* master.c */

bool create_vault(const struct rk_job *job, struct rk_reply *reply);
bool unlock_vault(const struct rk_job *job, struct rk_reply *reply);
bool change_passphrase(const struct rk_job *job, struct rk_reply *reply);

/* plain_key.c */

/* The passphrase is asked for only if the key is encrypted. */
EVP_PKEY *read_plain_key(const char *path, const struct rk_passphrase_source *source);

/* import.c */

bool import_key(const struct rk_job *job, struct rk_reply *reply);

#endif
