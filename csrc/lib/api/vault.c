/* Making and opening vaults. All that touches a passphrase happens in the helper. */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/helper.h"
#include "backends/kernel.h"
#include "backends/presence.h"
#include "backends/simulated.h"
#include "choice.h"

/* Has the helper put a master key into a new page, and makes a vault of that. */
static struct rk_vault *fill_page(struct rk_job *job, const char *path,
				  const struct rk_passphrase *passphrase, struct rk_reply *reply)
{
	struct rk_vault *vault = NULL;
	struct rk_transit transit;

	if (!rk_transit_open(&transit, NULL))
		return NULL;
	job->backend_fd = transit.fd;
	if (rk_run_helper(job, path, passphrase, NULL, reply))
		vault = rk_simulated_open(transit.page);
	rk_transit_close(&transit);
	return vault;
}

struct rk_vault *rk_vault_create(const char *path, const struct rk_passphrase *passphrase,
				 int kdf_cost)
{
	struct rk_job job = { .task = RK_TASK_CREATE, .vault.kdf_cost = kdf_cost };
	struct rk_reply reply;
	struct rk_vault *vault;
	struct stat status;

	if (lstat(path, &status) == 0) {
		rk_fail("%s already exists, and a new vault never replaces a file. Choose another "
			"name.",
			path);
		return NULL;
	}
	if (!rk_check_kdf_cost(kdf_cost) || !rk_check_output(path, RK_OUTPUT_NEW))
		return NULL;
	vault = fill_page(&job, path, passphrase, &reply);
	if (vault && rk_vault_file_write(&reply.vault, path, NULL))
		return vault;
	rk_vault_free(vault);
	return NULL;
}

/* The kernel writes the key straight into the page, so no helper is needed. */
struct rk_vault *rk_vault_ephemeral(void)
{
	return rk_check_cpu() ? rk_simulated_open(NULL) : NULL;
}

static struct rk_vault *open_on(const struct rk_backend *backend, const char *path,
				const struct rk_passphrase *passphrase)
{
	struct rk_job job = { .task = RK_TASK_UNLOCK };
	struct rk_reply reply;

	if (backend == &rk_kernel_backend && !rk_require_device())
		return NULL;
	if (path && !rk_vault_file_read(&job.vault, path))
		return NULL;
	if (backend == &rk_kernel_backend)
		return rk_kernel_attach(path, job.vault.check);
	if (path)
		return fill_page(&job, path, passphrase, &reply);
	rk_fail("the simulated backend needs the path of a vault.");
	return NULL;
}

struct rk_vault *rk_vault_open(const char *path, const struct rk_passphrase *passphrase,
			       const char *backend_name)
{
	const struct rk_backend *backend = rk_backend_named(backend_name);

	return backend ? open_on(backend, path, passphrase) : NULL;
}

struct rk_vault *rk_vault_open_for(enum rk_purpose purpose, const char *path,
				   const struct rk_passphrase *passphrase, const char *backend_name)
{
	const struct rk_backend *backend = rk_backend_named(backend_name);
	const char *meant = path ? path : rk_default_vault_path();
	struct stat status;

	if (backend == &rk_kernel_backend &&
	    (purpose == RK_TO_USE_KEYS || (!path && lstat(meant, &status) != 0)))
		meant = NULL;
	return backend ? rk_vault_open(meant, passphrase, backend_name) : NULL;
}

bool rk_kernel_unlock(const char *path, const struct rk_passphrase *passphrase)
{
	struct rk_job job = { .task = RK_TASK_UNLOCK, .on_kernel = true };
	struct rk_device_status status;
	struct rk_reply reply;
	int fd = job.backend_fd = rk_device_open_privileged(&status);
	bool ok;

	if (fd < 0)
		return false;
	/* The module refuses a second vault too, but only after the passphrase has been typed. */
	ok = rk_vault_file_read(&job.vault, path) &&
	     (status.state != RK_UNLOCKED || rk_device_holds(&status, path, job.vault.check)) &&
	     rk_run_helper(&job, path, passphrase, NULL, &reply);
	close(fd);
	return ok;
}

bool rk_vault_inspect(const char *path, struct rk_vault_info *info)
{
	struct rk_vault_file file;

	if (!rk_vault_file_read(&file, path))
		return false;
	rk_vault_id(file.check, info->id);
	info->kdf_cost = file.kdf_cost;
	return true;
}

bool rk_vault_change_passphrase(const char *path, const struct rk_passphrase *current,
				const struct rk_passphrase *next, const int *kdf_cost)
{
	struct rk_job job = { .task = RK_TASK_PASSWD, .backend_fd = -1 };
	struct rk_vault_file old;
	struct rk_reply reply;
	struct stat status;

	if ((kdf_cost && !rk_check_kdf_cost(*kdf_cost)) || !rk_vault_file_read(&old, path))
		return false;
	job.vault = old;
	job.new_vault.kdf_cost = kdf_cost ? *kdf_cost : old.kdf_cost;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return rk_fail("%s is not a regular file, so it cannot be rewritten.", path);
	return rk_run_helper(&job, path, current, next, &reply) &&
	       rk_vault_file_write(&reply.vault, path, &old);
}

const char *rk_default_vault_path(void)
{
	static _Thread_local char path[PATH_MAX + 32];
	const char *data = secure_getenv("XDG_DATA_HOME"), *home = secure_getenv("HOME");
	struct passwd entry, *user = NULL;
	char strings[4096];

	if (data && *data == '/') {
		snprintf(path, sizeof(path), "%s/regkey/vault.json", data);
		return path;
	}
	if (!home || !*home)
		getpwuid_r(getuid(), &entry, strings, sizeof(strings), &user);
	snprintf(path, sizeof(path), "%s/.local/share/regkey/vault.json",
		 user	? user->pw_dir
		 : home ? home
			: "");
	return path;
}
