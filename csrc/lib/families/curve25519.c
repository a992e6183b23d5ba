#include "curve25519.h"

#include <openssl/evp.h>
#include <string.h>

#include "keyfiles/error.h"

static bool wrap(struct rk_key *key, EVP_PKEY *plain, const char *path)
{
	struct rk_ec_operands operands = { 0 };
	size_t private_size = RK_25519_SIZE, public_size = RK_25519_SIZE;
	uint8_t stated[RK_25519_SIZE];

	if (EVP_PKEY_get_raw_private_key(plain, operands.scalar, &private_size) <= 0)
		return rk_fail_invalid_key("%s holds no private key of the right size.", path);
	if (!rk_ec_make(key, RK_IMPORT, &operands))
		return false;
	return (EVP_PKEY_get_raw_public_key(plain, stated, &public_size) > 0 &&
		RK_EQUAL(stated, operands.key.point)) ||
	       rk_fail_foreign_public_key(path);
}

static EVP_PKEY *plain_of(const struct rk_key *key, const uint8_t *unwrapped)
{
	return EVP_PKEY_new_raw_private_key_ex(NULL, key->algorithm->name, NULL, unwrapped,
					       RK_25519_SIZE);
}

static size_t encode_point(const struct rk_key_type *type, const uint8_t *stored, uint8_t *encoded)
{
	memcpy(encoded, stored, type->size);
	return type->size;
}

static size_t signature_capacity(const struct rk_algorithm *algorithm)
{
	return 2 * algorithm->size;
}

const struct rk_key_operations rk_25519_keys = {
	.generate = rk_ec_generate,
	.check = rk_ec_check,
	.plain_of = plain_of,
	.wrap = wrap,
	.encode_point = encode_point,
	.signature_capacity = signature_capacity,
};
