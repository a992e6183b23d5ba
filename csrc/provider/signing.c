/* A signature's parameters. Each is honoured or refused. */
#include "signing.h"

#include <openssl/params.h>
#include <openssl/prov_ssl.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>
#include <string.h>

/* These are newer than OpenSSL 3.0's headers. The provider may run in a later release. */
#define NONCE_TYPE "nonce-type"
#define TLS_VERSION "tls-version"
#define SALTLEN_AUTO_DIGEST_MAX (-4)

static bool will_do(const struct signing *signing, const EVP_MD *hash)
{
	const struct rk_algorithm_info *algorithm = &signing->key->algorithm;
	const struct provider *provider = signing->provider;

	if (!hash)
		return refuse(provider, "there is no such hash.");
	if (EVP_MD_get_flags(hash) & EVP_MD_FLAG_XOF || EVP_MD_get_size(hash) <= 0)
		return refuse(provider, "a signature needs a hash of fixed size.");
	if (algorithm->has_one_hash && !EVP_MD_is_a(hash, algorithm->hash))
		return refuse(provider, "%s hashes with %s only.", algorithm->name,
			      algorithm->hash);
	if (signing->takes_message && !EVP_MD_is_a(hash, EVP_MD_get0_name(signing->hash)))
		return refuse(provider, "the hash cannot change once the operation has begun.");
	return true;
}

int choose_hash(struct signing *signing, const char *name, const char *properties)
{
	EVP_MD *hash = EVP_MD_fetch(NULL, name, properties);

	if (!will_do(signing, hash) ||
	    (signing->twin && EVP_PKEY_CTX_set_signature_md(signing->twin, hash) <= 0)) {
		EVP_MD_free(hash);
		return 0;
	}
	EVP_MD_free(signing->hash);
	signing->hash = hash;
	signing->digest_size = (size_t)EVP_MD_get_size(hash);
	return 1;
}

static int set_hash(struct signing *signing, const OSSL_PARAM *name, const OSSL_PARAM *properties)
{
	char name_text[NAME_SIZE], properties_text[256] = "";

	return OSSL_PARAM_get_utf8_string(name, &(char *){ name_text }, sizeof(name_text)) &&
	       (!properties || OSSL_PARAM_get_utf8_string(properties, &(char *){ properties_text },
							  sizeof(properties_text))) &&
	       choose_hash(signing, name_text, properties_text);
}

static int set_digest_size(struct signing *signing, const OSSL_PARAM *given)
{
	size_t size;

	if (!OSSL_PARAM_get_size_t(given, &size) || (signing->hash && size != signing->digest_size))
		return refuse(signing->provider, "that is not the size of the hash's digests.");
	signing->digest_size = size;
	return 1;
}

/* The SM2 ID of OpenSSL's own keys. A verifier that names none expects this one. */
void use_default_id(struct signing *signing)
{
	const char *id = OPENSSL_VERSION_MAJOR >= 4 ? rk_default_id() : "";

	signing->id_size = strlen(id);
	memcpy(signing->id, id, signing->id_size);
}

static int set_id(struct signing *signing, const OSSL_PARAM *id)
{
	if (!signing->takes_message || signing->hashing)
		return refuse(
			signing->provider,
			"an SM2 ID must come before the message, and a digest covers it already.");
	if (id->data_type != OSSL_PARAM_OCTET_STRING || id->data_size > sizeof(signing->id))
		return refuse(signing->provider, "the ID is too long, or is no octet string.");
	if ((signing->id_size = id->data_size))
		memcpy(signing->id, id->data, id->data_size);
	return 1;
}

/* libssl gives only its version, and leaves the ID of TLS 1.3 (RFC 8998, 3.2.1) to the provider. */
static int set_tls_version(struct signing *signing, const OSSL_PARAM *given)
{
	static char text[] = "TLSv1.3+GM+Cipher+Suite";
	OSSL_PARAM id = OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_DIST_ID, text, sizeof(text) - 1);
	unsigned int version;

	return OSSL_PARAM_get_uint(given, &version) &&
	       (version != TLS1_3_VERSION || set_id(signing, &id));
}

static int set_sm2_params(struct signing *signing, const OSSL_PARAM all[])
{
	const OSSL_PARAM *id = OSSL_PARAM_locate_const(all, OSSL_PKEY_PARAM_DIST_ID);
	const OSSL_PARAM *version = OSSL_PARAM_locate_const(all, TLS_VERSION);

	return id ? set_id(signing, id) : !version || set_tls_version(signing, version);
}

static int set_nonce_type(const struct signing *signing, const OSSL_PARAM *given)
{
	unsigned int type;

	return (OSSL_PARAM_get_uint(given, &type) && type == 0) ||
	       refuse(signing->provider,
		      "RegKey has no deterministic nonces: nonce-type must be 0.");
}

/* As everywhere in OpenSSL, a name that means nothing for this kind of key is passed over. */
int set_signing_params(struct signing *signing, const OSSL_PARAM all[])
{
	const OSSL_PARAM *hash = OSSL_PARAM_locate_const(all, OSSL_SIGNATURE_PARAM_DIGEST);
	const OSSL_PARAM *size = OSSL_PARAM_locate_const(all, OSSL_SIGNATURE_PARAM_DIGEST_SIZE);
	const OSSL_PARAM *nonce = OSSL_PARAM_locate_const(all, NONCE_TYPE);

	if (hash &&
	    !set_hash(signing, hash, OSSL_PARAM_locate_const(all, OSSL_SIGNATURE_PARAM_PROPERTIES)))
		return 0;
	if (signing->twin)
		return !all || EVP_PKEY_CTX_set_params(signing->twin, all);
	return (!size || set_digest_size(signing, size)) &&
	       (!nonce || set_nonce_type(signing, nonce)) &&
	       (!signing->key->algorithm.takes_id || set_sm2_params(signing, all));
}

/* The AlgorithmIdentifier that a certificate or a request names the signature by. */
static int write_algorithm_id(const struct signing *signing, OSSL_PARAM *parameter)
{
	X509_ALGOR *identifier = X509_ALGOR_new();
	int nid, size = 0, ok;
	uint8_t *der = NULL;

	if (identifier && signing->hash &&
	    OBJ_find_sigid_by_algs(&nid, EVP_MD_get_type(signing->hash),
				   OBJ_txt2nid(signing->key->algorithm.key_oid)) &&
	    X509_ALGOR_set0(identifier, OBJ_nid2obj(nid), V_ASN1_UNDEF, NULL))
		size = i2d_X509_ALGOR(identifier, &der);
	ok = size > 0 && OSSL_PARAM_set_octet_string(parameter, der, (size_t)size);
	OPENSSL_free(der);
	X509_ALGOR_free(identifier);
	return ok || refuse(signing->provider,
			    "this OpenSSL has no identifier for that hash with this key.");
}

int get_signing_params(const struct signing *signing, OSSL_PARAM parameters[])
{
	OSSL_PARAM *id = OSSL_PARAM_locate(parameters, OSSL_SIGNATURE_PARAM_ALGORITHM_ID);
	OSSL_PARAM *hash = OSSL_PARAM_locate(parameters, OSSL_SIGNATURE_PARAM_DIGEST);
	OSSL_PARAM *size = OSSL_PARAM_locate(parameters, OSSL_SIGNATURE_PARAM_DIGEST_SIZE);
	OSSL_PARAM *nonce = OSSL_PARAM_locate(parameters, NONCE_TYPE);

	if (signing->twin)
		return EVP_PKEY_CTX_get_params(signing->twin, parameters);
	return (!id || write_algorithm_id(signing, id)) &&
	       (!size || OSSL_PARAM_set_size_t(size, signing->digest_size)) &&
	       (!nonce || OSSL_PARAM_set_uint(nonce, 0)) &&
	       (!hash || OSSL_PARAM_set_utf8_string(
				 hash, signing->hash ? EVP_MD_get0_name(signing->hash) : ""));
}

#define FOR_EVERY_CURVE                                                                            \
	OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_DIGEST, NULL, 0),                              \
		OSSL_PARAM_size_t(OSSL_SIGNATURE_PARAM_DIGEST_SIZE, NULL),                         \
		OSSL_PARAM_uint(NONCE_TYPE, NULL)

/* OpenSSL refuses an option given as text unless it is listed here. */
const OSSL_PARAM *settable_signing_params(const struct signing *signing)
{
	static const OSSL_PARAM without_id[] = {
		FOR_EVERY_CURVE,
		OSSL_PARAM_utf8_string(OSSL_SIGNATURE_PARAM_PROPERTIES, NULL, 0),
		OSSL_PARAM_END,
	};
	static const OSSL_PARAM with_id[] = {
		FOR_EVERY_CURVE,
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_DIST_ID, NULL, 0),
		OSSL_PARAM_uint(TLS_VERSION, NULL),
		OSSL_PARAM_END,
	};

	if (!signing || !signing->key) /* `openssl list` */
		return NULL;
	if (signing->twin)
		return EVP_PKEY_CTX_settable_params(signing->twin);
	return signing->key->algorithm.takes_id ? with_id : without_id;
}

const OSSL_PARAM *gettable_signing_params(const struct signing *signing)
{
	static const OSSL_PARAM names[] = {
		FOR_EVERY_CURVE,
		OSSL_PARAM_octet_string(OSSL_SIGNATURE_PARAM_ALGORITHM_ID, NULL, 0),
		OSSL_PARAM_END,
	};

	if (!signing || !signing->key)
		return NULL;
	return signing->twin ? EVP_PKEY_CTX_gettable_params(signing->twin) : names;
}

/* The salt must be the one that the twin declares in a certificate, or there is no signature. */
static bool pad_with_pss(const struct signing *signing, struct rk_scheme *scheme)
{
	char mask_hash[NAME_SIZE];
	int salt;
	OSSL_PARAM questions[] = {
		OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &salt),
		OSSL_PARAM_construct_utf8_string(OSSL_SIGNATURE_PARAM_MGF1_DIGEST, mask_hash,
						 NAME_SIZE),
		OSSL_PARAM_END,
	};

	if (!ask_twin(signing->provider, signing->twin, questions))
		return false;
	if (salt == RSA_PSS_SALTLEN_DIGEST)
		salt = (int)signing->digest_size;
	else if (salt == RSA_PSS_SALTLEN_AUTO || salt == RSA_PSS_SALTLEN_MAX)
		salt = RK_SALT_LONGEST;
	else if (salt == SALTLEN_AUTO_DIGEST_MAX)
		salt = RK_SALT_AS_DIGEST;
	else if (salt < 0)
		return refuse(signing->provider,
			      "RegKey does not know what a salt length of %d means.", salt);
	return rk_scheme_pad(scheme, "pss", salt, mask_hash) || report(signing->provider);
}

static bool pad_as_twin(const struct signing *signing, struct rk_scheme *scheme)
{
	int padding;
	OSSL_PARAM question[] = { OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &padding),
				  OSSL_PARAM_END };

	if (!ask_twin(signing->provider, signing->twin, question))
		return false;
	if (padding == RSA_PKCS1_PSS_PADDING)
		return pad_with_pss(signing, scheme);
	return padding == RSA_PKCS1_PADDING ||
	       refuse(signing->provider, "an RSA signature's padding must be pkcs1 or pss.");
}

bool scheme_for(const struct signing *signing, size_t digest_size, struct rk_scheme *scheme)
{
	const char *algorithm = signing->key->algorithm.name;

	if (signing->digest_size && digest_size != signing->digest_size)
		return refuse(signing->provider, "the digest does not have the size of its hash.");
	if (!signing->twin)
		return rk_scheme_init(scheme, algorithm, NULL, true, NULL, NULL, 0) ||
		       report(signing->provider);
	if (!signing->hash)
		return refuse(signing->provider,
			      "an RSA signature must name its hash: give -pkeyopt digest:sha256.");
	return (rk_scheme_init(scheme, algorithm, EVP_MD_get0_name(signing->hash), true, NULL, NULL,
			       0) ||
		report(signing->provider)) &&
	       pad_as_twin(signing, scheme);
}
