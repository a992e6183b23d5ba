/* RSA-OAEP: provider-asym_cipher(7). */
#include <stdlib.h>

#include "provider.h"

struct cipher {
	const struct provider *provider;
	const struct key *key;
	EVP_PKEY_CTX *twin;
};

static struct cipher *new_cipher(const struct provider *provider)
{
	struct cipher *cipher = calloc(1, sizeof(*cipher));

	if (cipher)
		cipher->provider = provider;
	return cipher;
}

static void free_cipher(struct cipher *cipher)
{
	EVP_PKEY_CTX_free(cipher->twin);
	free(cipher);
}

static int set_params(struct cipher *cipher, const OSSL_PARAM parameters[])
{
	return !parameters || EVP_PKEY_CTX_set_params(cipher->twin, parameters);
}

static int get_params(const struct cipher *cipher, OSSL_PARAM parameters[])
{
	return EVP_PKEY_CTX_get_params(cipher->twin, parameters);
}

static const OSSL_PARAM *known_params(void)
{
	static const OSSL_PARAM names[] = {
		OSSL_PARAM_utf8_string(OSSL_ASYM_CIPHER_PARAM_PAD_MODE, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_ASYM_CIPHER_PARAM_OAEP_DIGEST, NULL, 0),
		OSSL_PARAM_utf8_string(OSSL_ASYM_CIPHER_PARAM_MGF1_DIGEST, NULL, 0),
		OSSL_PARAM_octet_string(OSSL_ASYM_CIPHER_PARAM_OAEP_LABEL, NULL, 0),
		OSSL_PARAM_END,
	};

	return names;
}

static int begin(struct cipher *cipher, const struct key *key, const OSSL_PARAM parameters[])
{
	cipher->key = key;
	if (!key->wrapped.vault)
		return refuse(cipher->provider, NOT_A_REGKEY_KEY);
	return start_twin(&cipher->twin, key, EVP_PKEY_encrypt_init) &&
	       set_params(cipher, parameters);
}

static int encipher(struct cipher *cipher, uint8_t *out, size_t *size, size_t capacity,
		    const uint8_t *plaintext, size_t plaintext_size)
{
	*size = capacity;
	return EVP_PKEY_encrypt(cipher->twin, out, size, plaintext, plaintext_size) > 0;
}

static int decipher(struct cipher *cipher, uint8_t *out, size_t *size, size_t capacity,
		    const uint8_t *ciphertext, size_t ciphertext_size)
{
	const struct rk_key *key = &cipher->key->wrapped;
	int found;

	*size = key->algorithm->modulus_size;
	if (!out)
		return 1;
	/* Asked before decrypting, so that the answer says nothing of the plaintext. */
	if (capacity < *size)
		return refuse(cipher->provider, "the buffer is smaller than the modulus.");
	found = decrypt_as_twin(cipher->twin, key, ciphertext, ciphertext_size, out);
	if (found < 0)
		return report(cipher->provider);
	*size = (size_t)found;
	return 1;
}

const OSSL_DISPATCH cipher_functions[] = {
	ENTRY(ASYM_CIPHER_NEWCTX, new_cipher),
	ENTRY(ASYM_CIPHER_FREECTX, free_cipher),
	ENTRY(ASYM_CIPHER_ENCRYPT_INIT, begin),
	ENTRY(ASYM_CIPHER_ENCRYPT, encipher),
	ENTRY(ASYM_CIPHER_DECRYPT_INIT, begin),
	ENTRY(ASYM_CIPHER_DECRYPT, decipher),
	ENTRY(ASYM_CIPHER_GET_CTX_PARAMS, get_params),
	ENTRY(ASYM_CIPHER_GETTABLE_CTX_PARAMS, known_params),
	ENTRY(ASYM_CIPHER_SET_CTX_PARAMS, set_params),
	ENTRY(ASYM_CIPHER_SETTABLE_CTX_PARAMS, known_params),
	{ 0 },
};
