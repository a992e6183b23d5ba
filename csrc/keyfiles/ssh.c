#include "ssh.h"

#include <ctype.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <string.h>

#include "error.h"
#include "freestanding.h"
#include "pem.h"

#define MAX_NUMBER_SIZE 2049
#define CERTIFICATE "-cert-v01@openssh.com"

struct rk_bytes rk_ssh_take(struct rk_bytes *from, size_t size)
{
	struct rk_bytes taken = { from->at, size };

	if (!from->at || size > from->size)
		return *from = (struct rk_bytes){ 0 };
	*from = (struct rk_bytes){ from->at + size, from->size - size };
	return taken;
}

uint32_t rk_ssh_number(struct rk_bytes *from)
{
	const uint8_t *at = rk_ssh_take(from, 4).at;

	return at ? (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3]
		  : 0;
}

struct rk_bytes rk_ssh_string(struct rk_bytes *from)
{
	return rk_ssh_take(from, rk_ssh_number(from));
}

bool rk_ssh_equals(struct rk_bytes bytes, const char *text)
{
	return bytes.at && bytes.size == strlen(text) && memcmp(bytes.at, text, bytes.size) == 0;
}

bool rk_ssh_is_name(struct rk_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++)
		if (!isgraph(bytes.at[i]))
			return false;
	return bytes.size > 0 && bytes.size <= 64;
}

/* A key's parameters as they are gathered. The numbers live in the context. */
struct fields {
	struct rk_bytes *from;
	const char *curve;
	OSSL_PARAM_BLD *builder;
	BN_CTX *context;
};

static BIGNUM *read_number(struct fields *fields, const char *name)
{
	struct rk_bytes octets = rk_ssh_string(fields->from);
	BIGNUM *number = BN_CTX_get(fields->context);

	if (octets.at && octets.size <= MAX_NUMBER_SIZE && number &&
	    BN_bin2bn(octets.at, (int)octets.size, number) &&
	    OSSL_PARAM_BLD_push_BN(fields->builder, name, number))
		return number;
	return NULL;
}

static bool read_ec(struct fields *fields, bool is_private)
{
	struct rk_bytes point;

	rk_ssh_string(fields->from); /* the curve's name again */
	point = rk_ssh_string(fields->from);
	return point.size &&
	       OSSL_PARAM_BLD_push_utf8_string(fields->builder, OSSL_PKEY_PARAM_GROUP_NAME,
					       fields->curve, 0) &&
	       OSSL_PARAM_BLD_push_octet_string(fields->builder, OSSL_PKEY_PARAM_PUB_KEY, point.at,
						point.size) &&
	       (!is_private || read_number(fields, OSSL_PKEY_PARAM_PRIV_KEY));
}

/* OpenSSH stores a prime and leaves out its exponent, d mod (prime - 1). */
static bool read_prime(struct fields *fields, const BIGNUM *d, const char *name,
		       const char *exponent_name)
{
	BIGNUM *prime = read_number(fields, name), *exponent = BN_CTX_get(fields->context);

	return prime && exponent && BN_sub(exponent, prime, BN_value_one()) &&
	       BN_mod(exponent, d, exponent, fields->context) &&
	       OSSL_PARAM_BLD_push_BN(fields->builder, exponent_name, exponent);
}

static bool read_rsa(struct fields *fields, bool is_private)
{
	const BIGNUM *d;

	if (!is_private)
		return read_number(fields, OSSL_PKEY_PARAM_RSA_E) &&
		       read_number(fields, OSSL_PKEY_PARAM_RSA_N);
	return read_number(fields, OSSL_PKEY_PARAM_RSA_N) &&
	       read_number(fields, OSSL_PKEY_PARAM_RSA_E) &&
	       (d = read_number(fields, OSSL_PKEY_PARAM_RSA_D)) &&
	       read_number(fields, OSSL_PKEY_PARAM_RSA_COEFFICIENT1) &&
	       read_prime(fields, d, OSSL_PKEY_PARAM_RSA_FACTOR1, OSSL_PKEY_PARAM_RSA_EXPONENT1) &&
	       read_prime(fields, d, OSSL_PKEY_PARAM_RSA_FACTOR2, OSSL_PKEY_PARAM_RSA_EXPONENT2);
}

static bool read_dsa(struct fields *fields, bool is_private)
{
	return read_number(fields, OSSL_PKEY_PARAM_FFC_P) &&
	       read_number(fields, OSSL_PKEY_PARAM_FFC_Q) &&
	       read_number(fields, OSSL_PKEY_PARAM_FFC_G) &&
	       read_number(fields, OSSL_PKEY_PARAM_PUB_KEY) &&
	       (!is_private || read_number(fields, OSSL_PKEY_PARAM_PRIV_KEY));
}

/* The private half is the seed, and then the public key again. */
static bool read_ed25519(struct fields *fields, bool is_private)
{
	struct rk_bytes point = rk_ssh_string(fields->from), pair;

	if (!point.size || !OSSL_PARAM_BLD_push_octet_string(
				   fields->builder, OSSL_PKEY_PARAM_PUB_KEY, point.at, point.size))
		return false;
	if (!is_private)
		return true;
	pair = rk_ssh_string(fields->from);
	return pair.size == 2 * point.size &&
	       OSSL_PARAM_BLD_push_octet_string(fields->builder, OSSL_PKEY_PARAM_PRIV_KEY, pair.at,
						point.size);
}

static const struct key_type {
	const char *name, *openssl_name, *curve;
	bool (*read)(struct fields *fields, bool is_private);
	bool is_foreign; /* RegKey has no algorithm for it */
} types[] = {
	{ "ecdsa-sha2-nistp256", "EC", "prime256v1", read_ec, false },
	{ "ecdsa-sha2-nistp384", "EC", "secp384r1", read_ec, false },
	{ "ecdsa-sha2-nistp521", "EC", "secp521r1", read_ec, false },
	{ "ssh-rsa", "RSA", NULL, read_rsa, false },
	{ "ssh-dss", "DSA", NULL, read_dsa, true },
	{ "ssh-ed25519", "ED25519", NULL, read_ed25519, false },
};

static EVP_PKEY *build(struct rk_bytes *from, const struct key_type *type, bool is_private)
{
	struct fields fields = { from, type->curve, OSSL_PARAM_BLD_new(), BN_CTX_secure_new() };
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type->openssl_name, RK_NOT_OURS);
	OSSL_PARAM *parameters = NULL;
	EVP_PKEY *key = NULL;

	if (fields.builder && fields.context && context) {
		BN_CTX_start(fields.context);
		if (type->read(&fields, is_private) &&
		    (parameters = OSSL_PARAM_BLD_to_param(fields.builder)) &&
		    EVP_PKEY_fromdata_init(context) > 0)
			EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters);
		BN_CTX_end(fields.context);
	}
	OSSL_PARAM_free(parameters);
	OSSL_PARAM_BLD_free(fields.builder);
	BN_CTX_free(fields.context);
	EVP_PKEY_CTX_free(context);
	return key;
}

static const struct key_type *type_named(struct rk_bytes name, bool any_type)
{
	for (const struct key_type *type = types; type < types + RK_COUNT(types); type++)
		if (rk_ssh_equals(name, type->name) && (any_type || !type->is_foreign))
			return type;
	return NULL;
}

EVP_PKEY *rk_ssh_key(struct rk_bytes *from, bool is_private, bool any_type, const char *path)
{
	struct rk_bytes name = rk_ssh_string(from);
	const struct key_type *type = type_named(name, any_type);
	EVP_PKEY *key = type ? build(from, type, is_private) : NULL;

	if (!type && rk_ssh_is_name(name))
		rk_fail_unsupported("%s holds a key of the unsupported type %.*s.", path,
				    (int)name.size, name.at);
	else if (!key)
		rk_fail_invalid_key("%s is a damaged OpenSSH key.", path);
	return key;
}

/* The type of the key in a certificate of the type `name`, or NULL. */
static const struct key_type *certified_type(struct rk_bytes name, bool any_type)
{
	struct rk_bytes stem = rk_ssh_take(&name, name.size - strlen(CERTIFICATE));

	return rk_ssh_equals(name, CERTIFICATE) ? type_named(stem, any_type) : NULL;
}

/* Whether all that follows the key in a certificate is there. */
static bool skip_certificate_fields(struct rk_bytes *from)
{
	rk_ssh_take(from, 8 + 4); /* the serial number; user or host */
	rk_ssh_string(from);	  /* the key's ID */
	rk_ssh_string(from);	  /* the principals */
	rk_ssh_take(from, 8 + 8); /* the period of validity */
	for (int i = 0; i < 5; i++)
		rk_ssh_string(from); /* options, extensions, reserved, authority, signature */
	return from->at;
}

EVP_PKEY *rk_ssh_public_key(struct rk_bytes blob, bool any_type, const char *path)
{
	struct rk_bytes rest = blob;
	const struct key_type *type = certified_type(rk_ssh_string(&rest), any_type);
	EVP_PKEY *key;

	if (!type)
		return rk_ssh_key(&blob, false, any_type, path);
	rk_ssh_string(&rest); /* the nonce */
	key = build(&rest, type, false);
	if (key && skip_certificate_fields(&rest))
		return key;
	EVP_PKEY_free(key);
	rk_fail_invalid_key("%s is a damaged OpenSSH certificate.", path);
	return NULL;
}
