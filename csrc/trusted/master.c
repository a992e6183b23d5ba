/* The master key, and its mask from the passphrase. Locals here are wiped with the stack. */
#include "backends/simulated.h"
#include "base/hygiene.h"
#include "trusted.h"

#define PROMPT "Vault passphrase"

/* out = in XOR scrypt(passphrase, salt), which both masks and unmasks. */
static bool apply_mask(uint8_t out[RK_MASTER_SIZE], const uint8_t in[RK_MASTER_SIZE],
		       const struct rk_vault_file *vault, const struct passphrase *passphrase,
		       const char *path)
{
	struct scrypt_cost cost = { (uint64_t)1 << vault->kdf_cost, RK_SCRYPT_R, RK_SCRYPT_P };
	struct rk_bytes salt = { vault->salt, sizeof(vault->salt) };
	uint8_t mask[RK_MASTER_SIZE];

	if (!derive_by_scrypt(passphrase, salt, cost, mask, sizeof(mask), path))
		return false;
	for (size_t i = 0; i < sizeof(mask); i++)
		out[i] = in[i] ^ mask[i];
	return true;
}

/* The salt is always new: one mask over two master keys would reveal their XOR. */
static bool protect(struct rk_vault_file *vault, const uint8_t master[RK_MASTER_SIZE],
		    const struct rk_passphrase_source *source, enum rk_failure missing,
		    const char *path)
{
	struct passphrase passphrase;

	rk_check_value(master, vault->check);
	return get_new_passphrase(&passphrase, source, "New vault passphrase", missing) &&
	       rk_random(vault->salt, sizeof(vault->salt)) &&
	       apply_mask(vault->masked_key, master, vault, &passphrase, path);
}

static bool unmask(uint8_t master[RK_MASTER_SIZE], const struct rk_vault_file *vault,
		   const struct passphrase *passphrase, const char *path)
{
	uint8_t check[RK_CHECK_SIZE];

	if (!apply_mask(master, vault->masked_key, vault, passphrase, path))
		return false;
	rk_check_value(master, check);
	return RK_EQUAL(check, vault->check) ||
	       rk_fail_as(RK_E_WRONG_PASSPHRASE, "wrong passphrase for the vault %s%s.", path,
			  passphrase->size ? "" : ": it is empty, and no vault's can be");
}

bool recover_master(uint8_t master[RK_MASTER_SIZE], const struct rk_job *job, const char *prompt)
{
	struct passphrase passphrase;

	return get_passphrase(&passphrase, &job->passphrase, prompt, RK_E_NO_PASSPHRASE) &&
	       unmask(master, &job->vault, &passphrase, job->path);
}

bool recover_new_master(uint8_t master[RK_MASTER_SIZE], const struct rk_job *job)
{
	struct passphrase passphrase;

	return get_passphrase(&passphrase, &job->new_passphrase,
			      "Passphrase of the vault to move to", RK_E_NO_TO_PASSPHRASE) &&
	       unmask(master, &job->new_vault, &passphrase, job->new_path);
}

bool create_vault(const struct rk_backend *backend, const struct rk_job *job,
		  struct rk_reply *reply)
{
	uint8_t master[RK_MASTER_SIZE];

	reply->vault = job->vault;
	return rk_random(master, sizeof(master)) &&
	       protect(&reply->vault, master, &job->passphrase, RK_E_NO_PASSPHRASE, job->path) &&
	       backend->receive(job->backend_fd, master, reply->vault.check);
}

bool unlock_vault(const struct rk_backend *backend, const struct rk_job *job,
		  struct rk_reply *reply)
{
	uint8_t master[RK_MASTER_SIZE];

	reply->vault = job->vault;
	return recover_master(master, job, PROMPT) &&
	       backend->receive(job->backend_fd, master, reply->vault.check);
}

bool change_passphrase(const struct rk_job *job, struct rk_reply *reply)
{
	uint8_t master[RK_MASTER_SIZE];

	reply->vault = job->new_vault;
	return recover_master(master, job, PROMPT) &&
	       protect(&reply->vault, master, &job->new_passphrase, RK_E_NO_NEW_PASSPHRASE,
		       job->path);
}
