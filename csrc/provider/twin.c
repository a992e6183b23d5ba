/* Reads an RSA operation's options back from libcrypto's own: see provider.h. */
#include <openssl/rsa.h>

#include "pem.h"
#include "provider.h"

#define NAME_SIZE 64

int start_twin(EVP_PKEY_CTX **twin, const struct key *key, int (*begin)(EVP_PKEY_CTX *))
{
	EVP_PKEY_CTX_free(*twin);
	*twin = EVP_PKEY_CTX_new_from_pkey(NULL, key->public, RK_NOT_OURS);
	return *twin && begin(*twin) > 0;
}

static int padding_of(EVP_PKEY_CTX *twin)
{
	int padding;

	return EVP_PKEY_CTX_get_rsa_padding(twin, &padding) > 0 ? padding : 0;
}

bool pad_as_twin(EVP_PKEY_CTX *twin, struct rk_scheme *scheme)
{
	char mask_hash[NAME_SIZE];
	int salt_size;

	if (padding_of(twin) == RSA_PKCS1_PADDING)
		return true;
	if (padding_of(twin) != RSA_PKCS1_PSS_PADDING)
		return rk_fail("an RSA signature's padding must be pkcs1 or pss.");
	if (EVP_PKEY_CTX_get_rsa_pss_saltlen(twin, &salt_size) <= 0 ||
	    EVP_PKEY_CTX_get_rsa_mgf1_md_name(twin, mask_hash, sizeof(mask_hash)) <= 0)
		return rk_fail_openssl("read the options of PSS");
	if (salt_size == RSA_PSS_SALTLEN_AUTO || salt_size == RSA_PSS_SALTLEN_MAX)
		salt_size = RK_SALT_LONGEST;
	else if (salt_size < 0)
		salt_size = RK_SALT_AS_DIGEST;
	return rk_scheme_pad(scheme, "pss", salt_size, mask_hash);
}

int decrypt_as_twin(EVP_PKEY_CTX *twin, const struct rk_key *key, const uint8_t *ciphertext,
		    size_t size, uint8_t *plaintext)
{
	char hash[NAME_SIZE] = "", mask_hash[NAME_SIZE] = "";
	uint8_t *label = NULL;
	int label_size;

	if (padding_of(twin) != RSA_PKCS1_OAEP_PADDING) {
		rk_fail("RegKey decrypts only OAEP, since PKCS#1 v1.5 is an oracle. Set rsa_padding_mode:oaep, or in TLS use ECDHE.");
		return -1;
	}
	EVP_PKEY_CTX_get_rsa_oaep_md_name(twin, hash, sizeof(hash));
	EVP_PKEY_CTX_get_rsa_mgf1_md_name(twin, mask_hash, sizeof(mask_hash));
	label_size = EVP_PKEY_CTX_get0_rsa_oaep_label(twin, &label);
	return rk_decrypt(key,
			  &(struct rk_oaep){ *hash ? hash : "sha1", *mask_hash ? mask_hash : NULL,
					     label, label_size > 0 ? (size_t)label_size : 0 },
			  ciphertext, size, plaintext);
}
