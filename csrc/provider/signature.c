/* ECDSA, SM2 and RSA: provider-signature(7). */
#include <openssl/params.h>
#include <openssl/x509.h>
#include <stdlib.h>
#include <string.h>

#include "hashes.h"
#include "provider.h"
#include "public_key.h"
#include "sm2.h"

struct signing {
	const struct provider *provider;
	const struct key *key;
	EVP_MD *hash;	     /* NULL until one is named */
	EVP_MD_CTX *hashing; /* NULL until the message begins */
	EVP_PKEY_CTX *twin;  /* RSA's */
	size_t id_size;	     /* SM2's. As with OpenSSL 3.0's own keys, it starts empty */
	uint8_t id[RK_ID_MAX];
};

static struct signing *new_signing(const struct provider *provider)
{
	struct signing *signing = calloc(1, sizeof(*signing));

	if (signing)
		signing->provider = provider;
	return signing;
}

static void free_signing(struct signing *signing)
{
	EVP_MD_CTX_free(signing->hashing);
	EVP_MD_free(signing->hash);
	EVP_PKEY_CTX_free(signing->twin);
	free(signing);
}

static struct signing *duplicate(const struct signing *original)
{
	struct signing *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = *original;
	if (copy->hash)
		EVP_MD_up_ref(copy->hash);
	copy->hashing = original->hashing ? EVP_MD_CTX_new() : NULL;
	copy->twin = original->twin ? EVP_PKEY_CTX_dup(original->twin) : NULL;
	if ((!original->twin || copy->twin) &&
	    (!original->hashing ||
	     (copy->hashing && EVP_MD_CTX_copy_ex(copy->hashing, original->hashing))))
		return copy;
	free_signing(copy);
	return NULL;
}

static bool is_sm2(const struct signing *signing)
{
	return signing->key->wrapped.algorithm->family == RK_FAMILY_SM2;
}

static int choose_hash(struct signing *signing, const char *name)
{
	EVP_MD *hash = EVP_MD_fetch(NULL, name, NULL);

	EVP_MD_free(signing->hash);
	signing->hash = hash;
	if (hash && is_sm2(signing) && !EVP_MD_is_a(hash, "SM3"))
		return refuse(signing->provider, "sm2 hashes with sm3 only.");
	if (hash && signing->twin)
		return EVP_PKEY_CTX_set_signature_md(signing->twin, hash) > 0;
	return hash || refuse(signing->provider, "there is no such hash.");
}

static int set_params(struct signing *signing, const OSSL_PARAM parameters[])
{
	const OSSL_PARAM *hash = OSSL_PARAM_locate_const(parameters, OSSL_SIGNATURE_PARAM_DIGEST);
	const OSSL_PARAM *id = OSSL_PARAM_locate_const(parameters, OSSL_PKEY_PARAM_DIST_ID);
	const char *name;

	if (id && (signing->hashing || id->data_size > sizeof(signing->id)))
		return refuse(signing->provider, "the ID is too long, or comes after the message.");
	if (id && (signing->id_size = id->data_size))
		memcpy(signing->id, id->data, id->data_size);
	if (hash && !(OSSL_PARAM_get_utf8_string_ptr(hash, &name) && choose_hash(signing, name)))
		return 0;
	return !signing->twin || !parameters || EVP_PKEY_CTX_set_params(signing->twin, parameters);
}

/* The AlgorithmIdentifier that a certificate or a request names the signature by. */
static int write_algorithm_id(const struct signing *signing, OSSL_PARAM *parameter)
{
	X509_ALGOR *identifier = X509_ALGOR_new();
	int nid, size = 0, ok;
	uint8_t *der = NULL;

	if (identifier && signing->hash &&
	    OBJ_find_sigid_by_algs(&nid, EVP_MD_get_type(signing->hash),
				   is_sm2(signing) ? NID_sm2 : NID_X9_62_id_ecPublicKey) &&
	    X509_ALGOR_set0(identifier, OBJ_nid2obj(nid), V_ASN1_UNDEF, NULL))
		size = i2d_X509_ALGOR(identifier, &der);
	ok = size > 0 && OSSL_PARAM_set_octet_string(parameter, der, (size_t)size);
	OPENSSL_free(der);
	X509_ALGOR_free(identifier);
	return ok || refuse(signing->provider,
			    "this OpenSSL has no identifier for that hash with this key.");
}

static int get_params(const struct signing *signing, OSSL_PARAM parameters[])
{
	OSSL_PARAM *id = OSSL_PARAM_locate(parameters, OSSL_SIGNATURE_PARAM_ALGORITHM_ID);
	OSSL_PARAM *hash = OSSL_PARAM_locate(parameters, OSSL_SIGNATURE_PARAM_DIGEST);

	if (signing->twin)
		return EVP_PKEY_CTX_get_params(signing->twin, parameters);
	return (!id || write_algorithm_id(signing, id)) &&
	       (!hash || OSSL_PARAM_set_utf8_string(
				 hash, signing->hash ? EVP_MD_get0_name(signing->hash) : ""));
}

static const OSSL_PARAM *known_params(void)
{
	static const OSSL_PARAM names[] = {
		OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_DIGEST, NULL, 0),
		OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_ALGORITHM_ID, NULL, 0),
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_DIST_ID, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_PAD_MODE, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_MGF1_DIGEST, NULL, 0),
		OSSL_PARAM_END,
	};

	return names;
}

/* A NULL key means the one before. */
static int begin(struct signing *signing, const struct key *key, const OSSL_PARAM parameters[])
{
	if (key)
		signing->key = key;
	EVP_MD_CTX_free(signing->hashing);
	signing->hashing = NULL;
	if (!signing->key || !signing->key->wrapped.vault)
		return refuse(signing->provider, NOT_A_REGKEY_KEY);
	if (signing->key->wrapped.algorithm->family == RK_FAMILY_ECDH)
		return refuse(signing->provider, "an ECDH key has no signatures.");
	if (rk_is_rsa(signing->key->wrapped.algorithm) &&
	    !start_twin(&signing->twin, signing->key, EVP_PKEY_verify_init))
		return 0;
	return set_params(signing, parameters);
}

static bool scheme_for(const struct signing *signing, size_t digest_size, struct rk_scheme *scheme)
{
	const char *algorithm = signing->key->wrapped.algorithm->name;

	if (signing->hash && digest_size != (size_t)EVP_MD_get_size(signing->hash))
		return rk_fail("the digest does not have the size of its hash.");
	if (!signing->twin)
		return rk_scheme_init(scheme, algorithm, NULL, true, NULL, NULL, 0);
	if (!signing->hash)
		return rk_fail("an RSA signature must name its hash: give -pkeyopt digest:sha256.");
	return rk_scheme_init(scheme, algorithm, EVP_MD_get0_name(signing->hash), true, NULL, NULL,
			      0) &&
	       pad_as_twin(signing->twin, scheme);
}

static int sign(struct signing *signing, uint8_t *out, size_t *size, size_t capacity,
		const uint8_t *digest, size_t digest_size)
{
	uint8_t signature[RK_SIGNATURE_MAX];
	struct rk_scheme scheme;

	*size = (size_t)EVP_PKEY_get_size(signing->key->public);
	if (!out)
		return 1;
	if (capacity < *size)
		return refuse(signing->provider, "the buffer is too small for a signature.");
	if (!scheme_for(signing, digest_size, &scheme) ||
	    !(*size = rk_sign(&signing->key->wrapped, &scheme, digest, digest_size, signature)))
		return report(signing->provider);
	memcpy(out, signature, *size);
	return 1;
}

static int verify(struct signing *signing, const uint8_t *signature, size_t size,
		  const uint8_t *digest, size_t digest_size)
{
	struct rk_public_key *public;
	struct rk_scheme scheme;
	bool valid;

	if (signing->twin)
		return EVP_PKEY_verify(signing->twin, signature, size, digest, digest_size) == 1;
	public = rk_key_public(&signing->key->wrapped);
	valid = public && scheme_for(signing, digest_size, &scheme) &&
		rk_verify(public, &scheme, digest, digest_size, signature, size) == RK_VALID;
	rk_public_key_free(public);
	return valid || report(signing->provider);
}

static int begin_with_hash(struct signing *signing, const char *hash, const struct key *key,
			   const OSSL_PARAM parameters[])
{
	if (!begin(signing, key, NULL))
		return 0;
	if (!hash || !*hash)
		hash = signing->hash ? EVP_MD_get0_name(signing->hash)
				     : signing->key->wrapped.algorithm->hash;
	return choose_hash(signing, hash) && set_params(signing, parameters);
}

/* SM2's ID may be set after the operation began, so Z_A waits for the message. */
static int start_hashing(struct signing *signing)
{
	struct rk_scheme scheme;
	uint8_t z[RK_PREFIX_MAX];

	signing->hashing = EVP_MD_CTX_new();
	if (!signing->hashing || !EVP_DigestInit_ex(signing->hashing, signing->hash, NULL))
		return 0;
	if (!is_sm2(signing))
		return 1;
	if (!rk_scheme_init(&scheme, "sm2", NULL, false, NULL, signing->id, signing->id_size) ||
	    !rk_sm2_identity(&scheme, signing->key->wrapped.blob.point, z))
		return report(signing->provider);
	return EVP_DigestUpdate(signing->hashing, z, sizeof(z));
}

static int update(struct signing *signing, const uint8_t *data, size_t size)
{
	return (signing->hashing || start_hashing(signing)) &&
	       EVP_DigestUpdate(signing->hashing, data, size);
}

/* Returns the digest's size. */
static unsigned int finish(struct signing *signing, uint8_t digest[EVP_MAX_MD_SIZE])
{
	unsigned int size;

	return update(signing, NULL, 0) && EVP_DigestFinal_ex(signing->hashing, digest, &size)
		       ? size
		       : 0;
}

static int finish_and_sign(struct signing *signing, uint8_t *out, size_t *size, size_t capacity)
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	unsigned int digest_size = out ? finish(signing, digest) : 0;

	return (!out || digest_size) && sign(signing, out, size, capacity, digest, digest_size);
}

static int finish_and_verify(struct signing *signing, const uint8_t *signature, size_t size)
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	unsigned int digest_size = finish(signing, digest);

	return digest_size && verify(signing, signature, size, digest, digest_size);
}

const OSSL_DISPATCH signature_functions[] = {
	ENTRY(SIGNATURE_NEWCTX, new_signing),
	ENTRY(SIGNATURE_FREECTX, free_signing),
	ENTRY(SIGNATURE_DUPCTX, duplicate),
	ENTRY(SIGNATURE_SIGN_INIT, begin),
	ENTRY(SIGNATURE_SIGN, sign),
	ENTRY(SIGNATURE_VERIFY_INIT, begin),
	ENTRY(SIGNATURE_VERIFY, verify),
	ENTRY(SIGNATURE_DIGEST_SIGN_INIT, begin_with_hash),
	ENTRY(SIGNATURE_DIGEST_SIGN_UPDATE, update),
	ENTRY(SIGNATURE_DIGEST_SIGN_FINAL, finish_and_sign),
	ENTRY(SIGNATURE_DIGEST_VERIFY_INIT, begin_with_hash),
	ENTRY(SIGNATURE_DIGEST_VERIFY_UPDATE, update),
	ENTRY(SIGNATURE_DIGEST_VERIFY_FINAL, finish_and_verify),
	ENTRY(SIGNATURE_GET_CTX_PARAMS, get_params),
	ENTRY(SIGNATURE_GETTABLE_CTX_PARAMS, known_params),
	ENTRY(SIGNATURE_SET_CTX_PARAMS, set_params),
	ENTRY(SIGNATURE_SETTABLE_CTX_PARAMS, known_params),
	{ 0 },
};
