/*
 * A vault is opened when its first key is loaded, and stays open. So a server asks for a passphrase
 * once, and signs on after it has forked, dropped its privileges or reloaded.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "provider.h"

struct open_vault {
	struct rk_vault *vault;
	struct open_vault *next;
};

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : otherwise;
}

static struct rk_vault *open_as_told(void)
{
	const char *backend = rk_resolve_backend(setting("REGKEY_BACKEND", "auto"));
	struct rk_passphrase passphrase = { .file = setting("REGKEY_PASSPHRASE_FILE", NULL) };

	if (!backend)
		return NULL;
	if (strcmp(backend, "kernel") == 0)
		return rk_vault_open(NULL, NULL, backend);
	return rk_vault_open(setting("REGKEY_VAULT", rk_default_vault_path()), &passphrase,
			     backend);
}

/* libregkey's advice names the command line's flags. */
static void point_to_variables(void)
{
	char cause[RK_ERROR_SIZE];

	snprintf(cause, sizeof(cause), "%s", rk_last_error());
	if (strstr(cause, " --"))
		rk_fail("%s Here, REGKEY_VAULT and REGKEY_PASSPHRASE_FILE take the flags' place.",
			cause);
}

static struct rk_key *open_with_new_vault(struct provider *provider, const struct rk_key_file *file)
{
	struct open_vault *entry = rk_allocate(sizeof(*entry));
	struct rk_vault *vault = entry ? open_as_told() : NULL;
	struct rk_key *key = vault ? rk_key_open(vault, file, KEY_NAME) : NULL;

	if (!key) {
		point_to_variables();
		rk_vault_free(vault);
		free(entry);
		return NULL;
	}
	*entry = (struct open_vault){ vault, provider->vaults };
	provider->vaults = entry;
	return key;
}

struct rk_key *open_key(struct provider *provider, const struct rk_key_file *file)
{
	const struct open_vault *entry;
	struct rk_key *key;

	pthread_mutex_lock(&provider->lock);
	for (entry = provider->vaults; entry; entry = entry->next)
		if (RK_EQUAL(file->check, entry->vault->check))
			break;
	key = entry ? rk_key_open(entry->vault, file, KEY_NAME)
		    : open_with_new_vault(provider, file);
	pthread_mutex_unlock(&provider->lock);
	return key;
}

void close_vaults(struct provider *provider)
{
	while (provider->vaults) {
		struct open_vault *entry = provider->vaults;

		provider->vaults = entry->next;
		rk_vault_free(entry->vault);
		free(entry);
	}
}
