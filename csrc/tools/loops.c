#include "loops.h"

#include <openssl/pem.h>
#include <stdlib.h>

#include "regkey.h"

/* Everything that can be set up once is, so that OpenSSL runs at its best. */
struct openssl_signer {
	EVP_PKEY_CTX *context;
	EVP_MD *hash;
};

const char *openssl_version(void)
{
	return OpenSSL_version(OPENSSL_VERSION_STRING);
}

struct openssl_signer *openssl_signer_new(const char *path)
{
	struct openssl_signer *signer = calloc(1, sizeof(*signer));
	BIO *file = BIO_new_file(path, "r");
	EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, NULL, NULL) : NULL;

	if (signer && key) {
		signer->context = EVP_PKEY_CTX_new_from_pkey(NULL, key, NULL);
		signer->hash = EVP_MD_fetch(NULL, "SHA256", NULL);
	}
	EVP_PKEY_free(key);
	BIO_free(file);
	if (signer && signer->hash && signer->context && EVP_PKEY_sign_init(signer->context) > 0)
		return signer;
	openssl_signer_free(signer);
	return NULL;
}

void openssl_signer_free(struct openssl_signer *signer)
{
	if (signer) {
		EVP_PKEY_CTX_free(signer->context);
		EVP_MD_free(signer->hash);
	}
	free(signer);
}

size_t openssl_loop(struct openssl_signer *signer, const uint8_t *message, size_t size,
		    size_t count, uint8_t *signature)
{
	size_t signature_size = 0;
	uint8_t digest[32];

	while (count--) {
		signature_size = RK_SIGNATURE_MAX;
		if (!EVP_Digest(message, size, digest, NULL, signer->hash, NULL) ||
		    EVP_PKEY_sign(signer->context, signature, &signature_size, digest,
				  sizeof(digest)) <= 0)
			return 0;
	}
	return signature_size;
}

size_t regkey_loop(const void *key, const uint8_t *message, size_t size, size_t count,
		   uint8_t *signature)
{
	struct rk_scheme scheme;
	size_t signature_size = rk_scheme_init(&scheme, NULL, "sha256", false, "der");

	while (signature_size && count--)
		signature_size = rk_sign(key, &scheme, message, size, signature);
	return signature_size;
}
