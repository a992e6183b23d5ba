/* RSA's public keys. A key file has n, and then e. */
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "shapes.h"

/* Under the name "RSA", libcrypto would turn to the program's ENGINE, which cannot make a key. */
#define RSA_BY_OID "1.2.840.113549.1.1.1"

EVP_PKEY *rk_rsa_from_parts(const struct rk_key_type *type, const uint8_t *stored,
			    OSSL_PARAM_BLD *builder, int selection)
{
	BIGNUM *n = BN_bin2bn(stored, type->size, NULL);
	BIGNUM *e = BN_bin2bn(stored + type->size, RK_EXPONENT_SIZE, NULL);
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, RSA_BY_OID, RK_NOT_OURS);
	OSSL_PARAM *parameters = NULL;
	EVP_PKEY *key = NULL;

	if (n && e && context && builder && BN_num_bits(n) == 8 * type->size &&
	    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n) &&
	    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e) &&
	    (parameters = OSSL_PARAM_BLD_to_param(builder)) && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, selection, parameters);
	OSSL_PARAM_free(parameters);
	OSSL_PARAM_BLD_free(builder);
	EVP_PKEY_CTX_free(context);
	BN_free(n);
	BN_free(e);
	return key;
}

static EVP_PKEY *public_half(const struct rk_key_type *type, const uint8_t *stored)
{
	return rk_rsa_from_parts(type, stored, OSSL_PARAM_BLD_new(), EVP_PKEY_PUBLIC_KEY);
}

static bool adopt(struct rk_reading *public, EVP_PKEY *key)
{
	return EVP_PKEY_up_ref(key) && (public->key = key);
}

/* libcrypto's check would test the modulus for primality, however long it is. */
static bool has_real_exponent(EVP_PKEY *key)
{
	BIGNUM *e = NULL;
	bool ok = EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_E, &e) && BN_is_odd(e) &&
		  !BN_is_one(e);

	BN_free(e);
	return ok;
}

const struct rk_key_shape rk_rsa_shape = {
	.flaw = "its modulus is too short",
	.public_half = public_half,
	.adopt = adopt,
	.is_valid = has_real_exponent,
};
