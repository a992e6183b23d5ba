/* The helper program, in which alone passphrases and plain keys are in memory. See lib/helper.h. */
#ifndef RK_TRUSTED_H
#define RK_TRUSTED_H

#include <openssl/types.h>

#include "backend.h"
#include "helper.h"
#include "key.h"
#include "ssh.h"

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

/* A key file that is being read. */
struct key_source {
	const char *path;
	const struct rk_passphrase_source *passphrase_source;
	struct passphrase passphrase;
	const char *old_scheme; /* of encryption */
	bool asked, given;	/* the passphrase */
	bool explained;		/* any failure, by a parser that knew the form */
};

/* The passphrase is asked for only if the key is encrypted. */
EVP_PKEY *read_plain_key(const char *path, const struct rk_passphrase_source *passphrase);

bool ask_once(struct key_source *source);
void fail_wrong_passphrase(const struct key_source *source);

/* openssh.c and bcrypt.c */

bool is_openssh(struct rk_bytes content);
EVP_PKEY *read_openssh(struct key_source *source, struct rk_bytes content);

/* Derives up to 64 bytes. */
bool bcrypt_pbkdf(const struct passphrase *passphrase, struct rk_bytes salt, uint32_t rounds,
		  uint8_t *out, size_t size);

/* import.c */

bool import_key(const struct rk_job *job, struct rk_reply *reply);
bool generate_rsa_key(const struct rk_job *job, struct rk_reply *reply);

/* rsa_key.c. In both, `wrapped` has its vault, algorithm and header. */

/* Fails if the backend cannot serve that mode. */
EVP_PKEY *new_rsa_key(const struct rk_key *wrapped);

/* Checks `plain`, wraps it, and uses it once. `path` is for errors. */
bool wrap_rsa_key(struct rk_key *wrapped, EVP_PKEY *plain, const char *path);

#endif
