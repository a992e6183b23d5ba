/* Taking keys out of a vault: into another, or into PKCS#8. This process sees them only wrapped. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/helper.h"
#include "formats/key_in_place.h"

/* The code for a file that exists would have a front end offer to replace it. */
static bool check_new(const char *output)
{
	if (rk_check_output(output, RK_OUTPUT_NEW))
		return true;
	return rk_last_failure() == RK_E_FILE_EXISTS &&
	       rk_fail("%s already exists. Choose another name.", output);
}

static bool write_new(const char *output, const char *pem, size_t size)
{
	return size && check_new(output) && rk_write_file(output, RK_OUTPUT_NEW, pem, size);
}

static bool check_vault_of(const struct rk_listed_key *key, const struct rk_vault_file *vault)
{
	return RK_EQUAL(key->file.check, vault->check) ||
	       rk_fail_other_vault(RK_E_OTHER_VAULT_OPENED, key->path, &key->file, vault->check);
}

bool rk_key_export(const char *path, const char *output, const struct rk_vault_source *from,
		   const struct rk_passphrase *passphrase)
{
	struct rk_job job = { .task = RK_TASK_EXPORT, .backend_fd = -1 };
	struct rk_listed_key key = { .path = path };
	struct rk_reply reply;

	return check_new(output) && rk_vault_file_read(&job.vault, from->path) &&
	       rk_key_file_read(&key.file, path) && check_vault_of(&key, &job.vault) &&
	       rk_run_helper_on(&key, 1, &job, from->path, from->passphrase, passphrase, &reply) &&
	       write_new(output, reply.pem, reply.pem_size);
}

static bool read_vaults(struct rk_job *job, const char *from, const char *to)
{
	snprintf(job->new_path, sizeof(job->new_path), "%s", to);
	if (!rk_vault_file_read(&job->vault, from))
		return false;
	return rk_vault_file_read(&job->new_vault, to) ||
	       (rk_last_failure() == RK_E_NO_VAULT &&
		rk_fail_as(RK_E_NO_TO_VAULT, "there is no vault at %s to move to.", to));
}

/* A key may be in the new vault already, as after a crash. */
static bool read_key(struct rk_listed_key *key, bool in_place, const struct rk_job *job)
{
	return (in_place ? rk_key_file_read_to_replace : rk_key_file_read)(&key->file, key->path) &&
	       (RK_EQUAL(key->file.check, job->new_vault.check) ||
		check_vault_of(key, &job->vault));
}

static bool holds(const char *path, const struct rk_key_file *expected)
{
	struct rk_key_file found;

	return rk_key_file_read(&found, path) && memcmp(&found, expected, sizeof(found)) == 0;
}

/* A file is in place even if its directory could not be synced. The failure's cause is kept. */
static bool holds_after_failure(const char *path, const struct rk_key_file *expected)
{
	enum rk_failure failure = rk_last_failure();
	char cause[RK_ERROR_SIZE];
	bool found;

	snprintf(cause, sizeof(cause), "%s", rk_last_error());
	found = holds(path, expected);
	rk_fail_as(failure, "%s", cause);
	return found;
}

/* One file may have come under two names. Then the second finds its work done. */
static bool store(const struct rk_listed_key *key, const struct rk_vault_file *vault,
		  const char *output, struct rk_rewrap_info *info)
{
	struct rk_key_file new = { .key = key->result };
	char pem[RK_PEM_MAX];
	bool ok, written;

	RK_COPY(new.check, vault->check);
	if (output)
		ok = write_new(output, pem, rk_key_file_format(&new, pem));
	else if (holds(key->path, &new))
		return true;
	else
		ok = rk_key_file_replace(key->path, &key->file, &new);
	written = ok || (!output && holds_after_failure(key->path, &new));
	info->moved = written && !RK_EQUAL(new.check, key->file.check);
	info->sealed = written && new.key.header.mode != key->file.key.header.mode;
	return ok;
}

static bool any_changes(const struct rk_listed_key *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (keys[i].result.header.mode != keys[i].file.key.header.mode)
			return true;
	return false;
}

static bool rewrap(struct rk_listed_key *keys, size_t count, const char *output,
		   const struct rk_vault_source *from, const struct rk_vault_source *to,
		   struct rk_rewrap_info *infos)
{
	struct rk_job job = { .task = RK_TASK_REWRAP, .backend_fd = -1 };
	bool ok = (!output || check_new(output)) && read_vaults(&job, from->path, to->path);
	bool is_one_vault = RK_EQUAL(job.vault.check, job.new_vault.check);
	struct rk_vault_file new_vault = job.new_vault; /* the job is wiped */
	struct rk_reply reply;

	for (size_t i = 0; ok && i < count; i++)
		ok = read_key(&keys[i], !output, &job);
	ok = ok && rk_run_helper_on(keys, count, &job, from->path, from->passphrase, to->passphrase,
				    &reply);

	/* A copy of a vault with a new passphrase looks like a rotation, and is none. */
	if (ok && is_one_vault && !any_changes(keys, count))
		return rk_fail("%s and %s hold the same master key, so nothing would change. To "
			       "rotate it, make a new vault.",
			       from->path, to->path);
	for (size_t i = 0; ok && i < count; i++)
		ok = store(&keys[i], &new_vault, output, &infos[i]);
	return ok;
}

bool rk_keys_rewrap(const char *const *paths, size_t count, const char *output,
		    const struct rk_vault_source *from, const struct rk_vault_source *to,
		    struct rk_rewrap_info *infos)
{
	struct rk_listed_key *keys;
	bool ok;

	if (count == 0)
		return rk_fail("there is no key to move.");
	if (output && count > 1)
		return rk_fail("one output takes one key, not %zu. Move several in place.", count);
	keys = rk_allocate(count * sizeof(*keys));
	for (size_t i = 0; keys && i < count; i++) {
		keys[i].path = paths[i];
		infos[i] = (struct rk_rewrap_info){ 0 };
	}
	ok = keys && rewrap(keys, count, output, from, to, infos);
	free(keys);
	return ok;
}
