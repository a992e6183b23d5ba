/* Parses a plain private key, in whatever form it comes. */
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <string.h>

#include "key_file.h"
#include "pem.h"
#include "trusted.h"

/* libcrypto may want the passphrase several times; the user is asked once, and only if needed. */
struct lazy_passphrase {
	const struct rk_passphrase_source *source;
	struct passphrase value;
	bool asked, given;
};

static int supply_passphrase(char *out, size_t capacity, size_t *size, const OSSL_PARAM unused[],
			     void *argument)
{
	struct lazy_passphrase *lazy = argument;

	(void)unused;
	if (!lazy->asked)
		lazy->given =
			get_passphrase(&lazy->value, lazy->source, "Passphrase of the plain key",
				       "--key-passphrase-file (passphrase_file=)");
	lazy->asked = true;
	if (!lazy->given || lazy->value.size > capacity)
		return 0;
	memcpy(out, lazy->value.text, *size = lazy->value.size);
	return 1;
}

/* Where the private key starts: parameters or certificates may stand before it. */
static const char *find_private_key(const struct rk_input *input)
{
	const char *at = strstr(input->data, "PRIVATE KEY-----");

	while (at && at > input->data && at[-1] != '\n')
		at--;
	return at ? at : input->data;
}

static bool lacks_cipher(void)
{
	unsigned long error;

	while ((error = ERR_get_error()))
		if (ERR_GET_LIB(error) == ERR_LIB_EVP && ERR_GET_REASON(error) == ERR_R_UNSUPPORTED)
			return true;
	return false;
}

static void explain(const struct rk_input *input, const struct lazy_passphrase *lazy,
		    const char *path)
{
	if (lazy->asked && !lazy->given)
		return; /* get_passphrase() has said why */
	if (lazy->asked && lacks_cipher())
		rk_fail("%s is encrypted with an obsolete cipher, such as DES or RC2. Convert it with "
			"`openssl pkey -provider legacy -provider default -aes256`.",
			path);
	else if (lazy->asked)
		rk_fail("wrong passphrase for the key %s.", path);
	else if (rk_input_contains(input, RK_KEY_LABEL))
		rk_fail("%s is already a RegKey key, not a plain one. It cannot leave its vault.",
			path);
	else if (rk_input_contains(input, "OPENSSH PRIVATE KEY"))
		rk_fail("%s is in OpenSSH's format. Convert a copy with `ssh-keygen -p -m PKCS8`.",
			path);
	else
		rk_fail("%s holds no private key in SEC1 or PKCS#8 form, or a damaged one.", path);
}

EVP_PKEY *read_plain_key(const char *path, const struct rk_passphrase_source *source)
{
	struct lazy_passphrase lazy = { .source = source };
	OSSL_DECODER_CTX *decoder;
	struct rk_input input;
	EVP_PKEY *key = NULL;
	const uint8_t *start;
	size_t size;

	if (!rk_read_pem_input(&input, path, "key file"))
		return NULL;
	start = (const uint8_t *)find_private_key(&input);
	size = input.size - (size_t)(start - (const uint8_t *)input.data);
	decoder =
		OSSL_DECODER_CTX_new_for_pkey(&key, NULL, NULL, NULL, EVP_PKEY_KEYPAIR, NULL, NULL);
	if (!decoder || !OSSL_DECODER_CTX_set_passphrase_cb(decoder, supply_passphrase, &lazy))
		rk_fail_openssl("start decoding");
	else if (!OSSL_DECODER_from_data(decoder, &start, &size) || !key)
		explain(&input, &lazy, path);
	OSSL_DECODER_CTX_free(decoder);
	rk_release_input(&input);
	return key;
}
