/*
 * A vault is opened when its first key is loaded, and stays open. So a server asks for a passphrase
 * once, and signs on after it has forked, dropped its privileges or reloaded.
 */
#include <pthread.h>
#include <stdlib.h>

#include "provider.h"

struct open_vault {
	struct rk_vault *vault;
	struct open_vault *next;
};

/* Held while a vault is opened, which can take as long as the user does to type a passphrase. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* fork() does not wait for the thread that holds the lock. The child opens that vault itself. */
static void unlock_in_child(void)
{
	pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : otherwise;
}

static struct rk_vault *open_as_told(void)
{
	struct rk_passphrase passphrase = { .file = setting("REGKEY_PASSPHRASE_FILE", NULL) };

	return rk_vault_open_for(RK_TO_USE_KEYS, setting("REGKEY_VAULT", NULL), &passphrase,
				 setting("REGKEY_BACKEND", "auto"));
}

static struct rk_key *open_with_new_vault(struct provider *provider, const uint8_t *der,
					  size_t size)
{
	struct open_vault *entry = malloc(sizeof(*entry));
	struct rk_vault *vault = entry ? open_as_told() : NULL;
	struct rk_key *key = vault ? rk_key_parse(vault, der, size, KEY_NAME) : NULL;

	if (!key) {
		if (entry)
			report(provider);
		rk_vault_free(vault);
		free(entry);
		return NULL;
	}
	*entry = (struct open_vault){ vault, provider->vaults };
	provider->vaults = entry;
	return key;
}

struct rk_key *open_key(struct provider *provider, const struct rk_key_info *info,
			const uint8_t *der, size_t size)
{
	const struct open_vault *entry;
	struct rk_key *key;

	pthread_mutex_lock(&lock);
	for (entry = provider->vaults; entry; entry = entry->next)
		if (rk_vault_is_named_in(entry->vault, info))
			break;
	key = entry ? rk_key_parse(entry->vault, der, size, KEY_NAME)
		    : open_with_new_vault(provider, der, size);
	if (entry && !key)
		report(provider);
	pthread_mutex_unlock(&lock);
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
