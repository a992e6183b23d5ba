/* ECDH, bare or through the KDF of X9.63 as CMS uses it: provider-keyexch(7). */
#include <openssl/kdf.h>
#include <openssl/params.h>
#include <stdlib.h>
#include <string.h>

#include "provider.h"
#include "public_key.h"

struct exchange {
	const struct provider *provider;
	const struct key *key;
	struct rk_public_key
		peer; /* without its libcrypto key, which rk_exchange() does not need */
	int cofactor;
	struct {
		char type[16], hash[64];
		size_t size, info_size;
		uint8_t info[1024];
	} kdf;
};

static struct exchange *duplicate(const struct exchange *original)
{
	struct exchange *copy = malloc(sizeof(*copy));

	if (copy)
		*copy = *original;
	return copy;
}

static struct exchange *new_exchange(const struct provider *provider)
{
	return duplicate(&(struct exchange){ .provider = provider });
}

static int set_param(struct exchange *exchange, const OSSL_PARAM *given)
{
	char *type = exchange->kdf.type, *hash = exchange->kdf.hash;
	void *info = exchange->kdf.info;

	if (strcmp(given->key, OSSL_EXCHANGE_PARAM_EC_ECDH_COFACTOR_MODE) == 0)
		return OSSL_PARAM_get_int(given, &exchange->cofactor);
	if (strcmp(given->key, OSSL_EXCHANGE_PARAM_KDF_TYPE) == 0)
		return OSSL_PARAM_get_utf8_string(given, &type, sizeof(exchange->kdf.type)) &&
		       (!*type || strcmp(type, OSSL_KDF_NAME_X963KDF) == 0);
	if (strcmp(given->key, OSSL_EXCHANGE_PARAM_KDF_DIGEST) == 0)
		return OSSL_PARAM_get_utf8_string(given, &hash, sizeof(exchange->kdf.hash));
	if (strcmp(given->key, OSSL_EXCHANGE_PARAM_KDF_OUTLEN) == 0)
		return OSSL_PARAM_get_size_t(given, &exchange->kdf.size);
	if (strcmp(given->key, OSSL_EXCHANGE_PARAM_KDF_UKM) == 0)
		return OSSL_PARAM_get_octet_string(given, &info, sizeof(exchange->kdf.info),
						   &exchange->kdf.info_size);
	return 1;
}

static int set_params(struct exchange *exchange, const OSSL_PARAM parameters[])
{
	for (; parameters && parameters->key; parameters++)
		if (!set_param(exchange, parameters))
			return refuse(exchange->provider,
				      "a parameter of ECDH is unsupported or too long.");
	return 1;
}

static const OSSL_PARAM *settable_params(void)
{
	static const OSSL_PARAM names[] = {
		OSSL_PARAM_int(OSSL_EXCHANGE_PARAM_EC_ECDH_COFACTOR_MODE, NULL),
		OSSL_PARAM_utf8_string(OSSL_EXCHANGE_PARAM_KDF_TYPE, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_EXCHANGE_PARAM_KDF_DIGEST, NULL, 0),
		OSSL_PARAM_size_t(OSSL_EXCHANGE_PARAM_KDF_OUTLEN, NULL),
		OSSL_PARAM_octet_string(OSSL_EXCHANGE_PARAM_KDF_UKM, NULL, 0),
		OSSL_PARAM_END,
	};

	return names;
}

static int begin(struct exchange *exchange, const struct key *key, const OSSL_PARAM parameters[])
{
	exchange->key = key;
	if (!key->wrapped.vault)
		return refuse(exchange->provider,
			      "this is no RegKey key. List the default provider first.");
	return set_params(exchange, parameters);
}

static int set_peer(struct exchange *exchange, const struct key *key)
{
	struct rk_public_key *peer = rk_public_key_of(key->public, "the peer");

	if (!peer)
		return report(exchange->provider);
	exchange->peer = *peer;
	exchange->peer.key = NULL;
	rk_public_key_free(peer);
	return 1;
}

static bool apply_kdf(struct exchange *exchange, uint8_t *secret, size_t size, uint8_t *out)
{
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, exchange->kdf.hash, 0),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, secret, size),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, exchange->kdf.info,
					exchange->kdf.info_size),
		OSSL_PARAM_END,
	};
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, exchange->kdf.type, NULL);
	EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
	bool ok = context && EVP_KDF_derive(context, out, exchange->kdf.size, parameters) > 0;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return ok || rk_fail_openssl("apply the KDF");
}

static int derive(struct exchange *exchange, uint8_t *out, size_t *size, size_t capacity)
{
	const struct rk_key *key = &exchange->key->wrapped;
	bool has_kdf = *exchange->kdf.type, ok;
	uint8_t secret[RK_SECRET_MAX];

	*size = has_kdf ? exchange->kdf.size : key->algorithm->size;
	if (!out)
		return 1;
	if (!exchange->peer.algorithm || capacity < *size)
		return refuse(exchange->provider, "there is no peer, or no room for the secret.");
	ok = rk_exchange(key, &exchange->peer, exchange->cofactor == 1, has_kdf ? secret : out) &&
	     (!has_kdf || apply_kdf(exchange, secret, key->algorithm->size, out));
	rk_wipe(secret, sizeof(secret));
	return ok || report(exchange->provider);
}

const OSSL_DISPATCH exchange_functions[] = {
	ENTRY(KEYEXCH_NEWCTX, new_exchange),
	ENTRY(KEYEXCH_FREECTX, free),
	ENTRY(KEYEXCH_DUPCTX, duplicate),
	ENTRY(KEYEXCH_INIT, begin),
	ENTRY(KEYEXCH_SET_PEER, set_peer),
	ENTRY(KEYEXCH_DERIVE, derive),
	ENTRY(KEYEXCH_SET_CTX_PARAMS, set_params),
	ENTRY(KEYEXCH_SETTABLE_CTX_PARAMS, settable_params),
	{ 0 },
};
