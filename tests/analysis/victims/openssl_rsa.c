/*
 * RSA with OpenSSL. The key file has the numbers of `fields`, little-endian and all of one size,
 * since OpenSSL's decoders would leave copies of a file in DER.
 */
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "one_signature.h"

static const char *const fields[] = {
	OSSL_PKEY_PARAM_RSA_N,	       OSSL_PKEY_PARAM_RSA_E,
	OSSL_PKEY_PARAM_RSA_D,	       OSSL_PKEY_PARAM_RSA_FACTOR1,
	OSSL_PKEY_PARAM_RSA_FACTOR2,   OSSL_PKEY_PARAM_RSA_EXPONENT1,
	OSSL_PKEY_PARAM_RSA_EXPONENT2, OSSL_PKEY_PARAM_RSA_COEFFICIENT1,
};
#define FIELDS (sizeof(fields) / sizeof(*fields))

static void *sign(void *unused)
{
	EVP_PKEY_CTX *importer = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
	EVP_MD_CTX *signer = EVP_MD_CTX_new();
	OSSL_PARAM parameters[FIELDS + 1] = { 0 };
	const size_t size = key_size / FIELDS;
	EVP_PKEY *rsa = NULL;
	int ok;

	for (size_t i = 0; i < FIELDS; i++)
		parameters[i] = OSSL_PARAM_construct_BN(fields[i], key + i * size, size);
	ok = EVP_PKEY_fromdata_init(importer) > 0 &&
	     EVP_PKEY_fromdata(importer, &rsa, EVP_PKEY_KEYPAIR, parameters) > 0 &&
	     EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, rsa) > 0 &&
	     EVP_DigestSign(signer, signature, &signature_size, MESSAGE, MESSAGE_SIZE) > 0;
	EVP_MD_CTX_free(signer);
	EVP_PKEY_CTX_free(importer);
	EVP_PKEY_free(rsa);
	return ok ? signature : NULL;
}
