/* Parses a plain private key. Its content decides the form, whatever the PEM label says. */
#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>

#include "key_file.h"
#include "pem.h"
#include "trusted.h"

bool ask_once(struct key_source *source)
{
	if (!source->asked)
		source->given = get_passphrase(&source->passphrase, source->passphrase_source,
					       "Passphrase of the plain key",
					       "--key-passphrase-file (passphrase_file=)");
	source->asked = true;
	return source->given;
}

void fail_wrong_passphrase(const struct key_source *source)
{
	rk_fail("wrong passphrase for the key %s.", source->path);
}

static int supply_passphrase(char *out, int capacity, int for_writing, void *argument)
{
	struct key_source *source = argument;

	(void)for_writing;
	if (!ask_once(source) || source->passphrase.size > (size_t)capacity)
		return -1;
	memcpy(out, source->passphrase.text, source->passphrase.size);
	return (int)source->passphrase.size;
}

/* The decoder also gives a public key, or a curve's parameters, if that is all it finds. */
static bool is_private(const EVP_PKEY *key)
{
	BIGNUM *number = NULL;
	size_t size;
	bool found = EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &number) ||
		     EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_D, &number) ||
		     EVP_PKEY_get_raw_private_key(key, NULL, &size) > 0;

	BN_clear_free(number);
	return found;
}

/* The name of an encrypted PKCS#8 key's scheme, if it is one from before PBES2. */
static const char *old_scheme_of(struct rk_bytes content)
{
	X509_SIG *sealed = d2i_X509_SIG(NULL, &content.at, (long)content.size);
	const X509_ALGOR *scheme;
	int nid = NID_pbes2;

	if (sealed) {
		X509_SIG_get0(sealed, &scheme, NULL);
		nid = OBJ_obj2nid(scheme->algorithm);
	}
	X509_SIG_free(sealed);
	return nid == NID_pbes2 ? NULL : OBJ_nid2ln(nid);
}

static EVP_PKEY *from_binary(struct key_source *source, struct rk_bytes content)
{
	OSSL_DECODER_CTX *decoder;
	EVP_PKEY *key = NULL;

	if (is_openssh(content)) {
		source->explained = true;
		return read_openssh(source, content);
	}
	source->old_scheme = old_scheme_of(content);
	decoder = OSSL_DECODER_CTX_new_for_pkey(&key, "DER", NULL, NULL, EVP_PKEY_KEYPAIR, NULL,
						RK_NOT_OURS);
	if (decoder && OSSL_DECODER_CTX_set_pem_password_cb(decoder, supply_passphrase, source))
		OSSL_DECODER_from_data(decoder, &content.at, &content.size);
	OSSL_DECODER_CTX_free(decoder);
	if (key && is_private(key))
		return key;
	EVP_PKEY_free(key);
	return NULL;
}

/* The first private key among the blocks: parameters or certificates may stand before it. */
static EVP_PKEY *from_pem(struct key_source *source, const struct rk_input *input)
{
	BIO *text = BIO_new_mem_buf(input->data, (int)input->size);
	EVP_PKEY *key = NULL;

	while (text && !key && !source->asked && !source->explained && !BIO_eof(text)) {
		char *label = NULL, *headers = NULL;
		uint8_t *der = NULL;
		EVP_CIPHER_INFO cipher;
		long size = 0;

		if (PEM_read_bio(text, &label, &headers, &der, &size) &&
		    PEM_get_EVP_CIPHER_INFO(headers, &cipher) &&
		    PEM_do_header(&cipher, der, &size, supply_passphrase, source))
			key = from_binary(source, (struct rk_bytes){ der, (size_t)size });
		OPENSSL_free(label);
		OPENSSL_free(headers);
		OPENSSL_clear_free(der, (size_t)size);
	}
	BIO_free(text);
	return key;
}

/* libcrypto names what it could not fetch only in the text of an error. */
static bool find_missing_cipher(char name[32])
{
	const char *text, *algorithm;
	unsigned long error;

	while ((error = ERR_get_error_all(NULL, NULL, NULL, &text, NULL)))
		if (ERR_GET_LIB(error) == ERR_LIB_EVP &&
		    ERR_GET_REASON(error) == ERR_R_UNSUPPORTED &&
		    (algorithm = strstr(text, "Algorithm (")) &&
		    sscanf(algorithm, "Algorithm (%31s", name) == 1)
			return true;
	return false;
}

static void explain(const struct key_source *source, const struct rk_input *input)
{
	char cipher[32];

	if (source->explained || (source->asked && !source->given))
		return;
	if (source->asked && find_missing_cipher(cipher))
		rk_fail("%s is encrypted with an obsolete cipher, %s. Convert it with "
			"`openssl pkey -provider legacy -provider default -aes256`.",
			source->path, source->old_scheme ? source->old_scheme : cipher);
	else if (source->asked)
		fail_wrong_passphrase(source);
	else if (rk_input_contains(input, RK_KEY_LABEL))
		rk_fail("%s is already a RegKey key, not a plain one. It cannot leave its vault.",
			source->path);
	else
		rk_fail("%s holds no private key in a supported format (SEC1, PKCS#1, PKCS#8 or "
			"OpenSSH), or a damaged one.",
			source->path);
}

EVP_PKEY *read_plain_key(const char *path, const struct rk_passphrase_source *passphrase)
{
	struct key_source source = { .path = path, .passphrase_source = passphrase };
	struct rk_input input;
	EVP_PKEY *key;

	if (!rk_read_pem_input(&input, path, "key file"))
		return NULL;
	if (rk_input_contains(&input, "-----BEGIN "))
		key = from_pem(&source, &input);
	else
		key = from_binary(&source,
				  (struct rk_bytes){ (const uint8_t *)input.data, input.size });
	if (!key)
		explain(&source, &input);
	ERR_clear_error();
	rk_release_input(&input);
	return key;
}
