/* X25519, and ECDH bare or through the KDF of X9.63 as CMS uses it: provider-keyexch(7). */
#include <openssl/kdf.h>
#include <openssl/params.h>

#include "provider.h"

struct options {
	int cofactor;			      /* the key's own flag, unless the operation has one */
	char kdf[NAME_SIZE], hash[NAME_SIZE]; /* no name means no KDF */
	void *info;
	size_t size, info_size;
};

static int begin(struct twinned *exchange, const struct key *key, const OSSL_PARAM parameters[])
{
	return begin_twinned(exchange, key, parameters, EVP_PKEY_derive_init);
}

static int set_peer(struct twinned *exchange, const struct key *key)
{
	struct rk_public_key *peer = rk_public_key_of(key->public, "the peer");

	if (!peer)
		return report(exchange->provider);
	rk_public_key_free(exchange->peer);
	exchange->peer = peer;
	return 1;
}

static bool read_options(const struct twinned *exchange, struct options *options)
{
	OSSL_PARAM questions[] = {
		OSSL_PARAM_construct_octet_ptr(OSSL_EXCHANGE_PARAM_KDF_UKM, &options->info, 0),
		OSSL_PARAM_construct_int(OSSL_EXCHANGE_PARAM_EC_ECDH_COFACTOR_MODE,
					 &options->cofactor),
		OSSL_PARAM_construct_utf8_string(OSSL_EXCHANGE_PARAM_KDF_TYPE, options->kdf,
						 NAME_SIZE),
		OSSL_PARAM_construct_utf8_string(OSSL_EXCHANGE_PARAM_KDF_DIGEST, options->hash,
						 NAME_SIZE),
		OSSL_PARAM_construct_size_t(OSSL_EXCHANGE_PARAM_KDF_OUTLEN, &options->size),
		OSSL_PARAM_END,
	};
	bool ok = ask_twin(exchange->provider, exchange->twin, questions);

	options->info_size = questions[0].return_size;
	return ok;
}

static bool apply_kdf(struct options *options, uint8_t *secret, size_t size, uint8_t *out)
{
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, options->hash, 0),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, secret, size),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, options->info ? options->info : "",
					options->info_size),
		OSSL_PARAM_END,
	};
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, options->kdf, NULL);
	EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
	bool ok = context && EVP_KDF_derive(context, out, options->size, parameters) > 0;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return ok;
}

static int derive(struct twinned *exchange, uint8_t *out, size_t *size, size_t capacity)
{
	size_t secret_size = exchange->key->algorithm.secret_size;
	uint8_t secret[RK_SECRET_MAX];
	struct options options = { 0 };
	bool ok;

	if (exchange->key->algorithm.curve &&
	    !read_options(exchange, &options)) /* X25519 has none */
		return 0;
	*size = *options.kdf ? options.size : secret_size;
	if (!out)
		return 1;
	if (!exchange->peer || capacity < *size)
		return refuse(exchange->provider, "there is no peer, or no room for the secret.");
	if (!rk_exchange(exchange->key->wrapped, exchange->peer, options.cofactor,
			 *options.kdf ? secret : out))
		return report(exchange->provider);
	ok = !*options.kdf || apply_kdf(&options, secret, secret_size, out);
	OPENSSL_cleanse(secret, sizeof(secret));
	return ok || report_openssl(exchange->provider, "apply the KDF");
}

const OSSL_DISPATCH exchange_functions[] = {
	TWINNED(KEYEXCH),
	ENTRY(KEYEXCH_SET_CTX_PARAMS, set_on_twin),
	ENTRY(KEYEXCH_INIT, begin),
	ENTRY(KEYEXCH_SET_PEER, set_peer),
	ENTRY(KEYEXCH_DERIVE, derive),
	{ 0 },
};
