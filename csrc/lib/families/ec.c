#include "ec.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "points.h"

/* Under the name "EC", libcrypto would turn to the program's ENGINE, which cannot make a key. */
#define EC_BY_OID "1.2.840.10045.2.1"

struct rk_blob rk_ec_blob(const struct rk_key *key)
{
	struct rk_blob blob;

	memcpy(blob.point, key->stored.public_key, sizeof(blob.point));
	memcpy(blob.wrapped, key->stored.wrapped, sizeof(blob.wrapped));
	return blob;
}

enum rk_status rk_ec_submit(const struct rk_key *key, enum rk_operation operation,
			    struct rk_ec_operands *operands, const struct rk_statement *message)
{
	struct rk_request request = {
		.operation = operation,
		.header = key->stored.header,
		.payload_size = sizeof(*operands),
		.payload_address = (uintptr_t)operands,
		.message_size = message ? (uint32_t)message->size : 0,
		.message_address = message ? (uintptr_t)message->bytes : 0,
	};
	enum rk_status status;

	operands->key = rk_ec_blob(key);
	status = rk_submit(key->vault, &request);
	rk_wipe(operands->scalar, sizeof(operands->scalar));
	return status;
}

/* `d` is the private key, or the end of the list. */
static EVP_PKEY *from_parts(const struct rk_algorithm *algorithm, uint8_t *encoded, size_t size,
			    OSSL_PARAM d)
{
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME,
						 (char *)algorithm->curve, 0),
		OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, encoded, size),
		d,
		OSSL_PARAM_construct_end(),
	};
	/* libcrypto gives the keys on that curve a type of their own. */
	const char *type = strcmp(algorithm->curve, "SM2") == 0 ? "SM2" : EC_BY_OID;
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, RK_NOT_OURS);
	EVP_PKEY *key = NULL;

	if (size && context && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, d.key ? EVP_PKEY_KEYPAIR : EVP_PKEY_PUBLIC_KEY,
				  parameters);
	EVP_PKEY_CTX_free(context);
	return key;
}

EVP_PKEY *rk_ec_from_octets(const struct rk_algorithm *algorithm, uint8_t *encoded, size_t size)
{
	return from_parts(algorithm, encoded, size, OSSL_PARAM_construct_end());
}

static EVP_PKEY *plain_of(const struct rk_key *key, const uint8_t *unwrapped)
{
	uint8_t encoded[RK_ENCODED_POINT_MAX], d[RK_NUMBER_SIZE];
	size_t size = rk_point_encode(key->algorithm, key->stored.public_key, encoded);
	size_t width = key->algorithm->width;

	for (size_t i = 0; i < width; i++) /* a parameter is little-endian */
		d[i] = unwrapped[width - 1 - i];
	return from_parts(key->algorithm, encoded, size,
			  OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, d, width));
}

static EVP_PKEY *from_point(const struct rk_algorithm *algorithm, const uint8_t *point)
{
	uint8_t encoded[RK_ENCODED_POINT_MAX];

	return rk_ec_from_octets(algorithm, encoded, rk_point_encode(algorithm, point, encoded));
}

static bool point_of(const EVP_PKEY *key, const struct rk_algorithm *algorithm, uint8_t *point)
{
	BIGNUM *x = NULL, *y = NULL;
	bool ok = EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_X, &x) &&
		  EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_EC_PUB_Y, &y) &&
		  BN_bn2binpad(x, point, algorithm->width) > 0 &&
		  BN_bn2binpad(y, point + algorithm->width, algorithm->width) > 0;

	BN_free(x);
	BN_free(y);
	return ok;
}

bool rk_ec_make(struct rk_key *key, enum rk_operation operation, struct rk_ec_operands *operands)
{
	if (rk_ec_submit(key, operation, operands, NULL) != RK_OK)
		return false;
	memcpy(key->stored.public_key, operands->key.point, sizeof(operands->key.point));
	memcpy(key->stored.wrapped, operands->key.wrapped, sizeof(operands->key.wrapped));
	return true;
}

bool rk_ec_generate(struct rk_key *key)
{
	return rk_ec_make(key, RK_GENERATE, &(struct rk_ec_operands){ 0 });
}

enum rk_status rk_ec_check(const struct rk_key *key)
{
	return rk_ec_submit(key, RK_CHECK_KEY, &(struct rk_ec_operands){ 0 }, NULL);
}

bool rk_fail_foreign_public_key(const char *path)
{
	return rk_fail_invalid_key(
		"%s is damaged: its public key does not belong to its private key.", path);
}

static bool wrap(struct rk_key *key, EVP_PKEY *plain, const char *path)
{
	struct rk_ec_operands operands = { 0 };
	uint8_t stated[sizeof(operands.key.point)] = { 0 };
	BIGNUM *d = NULL;
	bool fits = EVP_PKEY_get_bn_param(plain, OSSL_PKEY_PARAM_PRIV_KEY, &d) &&
		    BN_bn2binpad(d, operands.scalar, key->algorithm->width) > 0;

	BN_clear_free(d);
	if (!fits)
		return rk_fail_invalid_key("%s holds no private key of the right size.", path);
	if (!rk_ec_make(key, RK_IMPORT, &operands))
		return false;
	return (point_of(plain, key->algorithm, stated) && RK_EQUAL(stated, operands.key.point)) ||
	       rk_fail_foreign_public_key(path);
}

static bool has_type(const EVP_PKEY *key)
{
	return EVP_PKEY_is_a(key, "EC") || EVP_PKEY_is_a(key, "SM2");
}

static const struct rk_algorithm *algorithm_for(const EVP_PKEY *key, const char *wanted,
						const char *path)
{
	const struct rk_algorithm *algorithm;
	char curve[64] = "", list[RK_LIST_SIZE] = "";

	EVP_PKEY_get_group_name(key, curve, sizeof(curve), NULL);
	for (size_t row = 0; (algorithm = rk_algorithm_at(row)); row++) {
		if (!algorithm->curve || strcmp(curve, algorithm->curve) != 0)
			continue;
		if (!wanted || strcmp(wanted, algorithm->name) == 0)
			return algorithm;
		rk_list_choice(list, sizeof(list), algorithm->name);
	}
	if (*list)
		rk_fail_invalid_key("%s holds a key on %s, which is not for %s. Choose from: %s.",
				    path, curve, wanted, list);
	else if (!*curve)
		rk_fail_unsupported(
			"%s holds a key on an unsupported curve: its explicit parameters are those "
			"of no named curve that RegKey knows. RegKey expected one for: %s.",
			path, wanted ? wanted : rk_list_algorithms(list));
	else
		rk_fail_unsupported(
			"%s holds a key of the unsupported curve %s. RegKey expected one for: %s.",
			path, curve, wanted ? wanted : rk_list_algorithms(list));
	return NULL;
}

static bool is_available(const struct rk_algorithm *algorithm)
{
	return rk_group(algorithm);
}

/* The key is made anew: however it came, it is written out in the one form that everything reads.
 */
static bool adopt(struct rk_public_key *public, EVP_PKEY *key)
{
	return point_of(key, public->algorithm, public->stored) &&
	       (public->key = from_point(public->algorithm, public->stored));
}

static bool is_valid(EVP_PKEY *key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, key, NULL);
	bool valid = context && EVP_PKEY_public_check_quick(context) > 0;

	EVP_PKEY_CTX_free(context);
	return valid;
}

static size_t signature_capacity(const struct rk_algorithm *algorithm)
{
	(void)algorithm;
	return RK_EC_SIGNATURE_MAX;
}

const struct rk_key_operations rk_ec_keys = {
	.public_flaw = "its public key is not on the curve",
	.generate = rk_ec_generate,
	.check = rk_ec_check,
	.plain_of = plain_of,
	.wrap = wrap,
	.has_type = has_type,
	.algorithm_for = algorithm_for,
	.is_available = is_available,
	.public_half = from_point,
	.adopt = adopt,
	.is_valid = is_valid,
	.encode_point = rk_point_encode,
	.signature_capacity = signature_capacity,
};
