#include "public_key.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "key.h"
#include "key_file.h"
#include "names.h"
#include "pem.h"

EVP_PKEY *rk_blob_public(const struct rk_blob *blob)
{
	char *curve = (char *)rk_algorithm_numbered(blob->header.algorithm)->curve;
	uint8_t encoded[1 + sizeof(blob->point)] = { POINT_CONVERSION_UNCOMPRESSED };
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve, 0),
		OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, encoded,
						  sizeof(encoded)),
		OSSL_PARAM_construct_end(),
	};
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
	EVP_PKEY *key = NULL;

	memcpy(encoded + 1, blob->point, sizeof(blob->point));
	if (context && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
	EVP_PKEY_CTX_free(context);
	return key;
}

/* Takes over `key`. A NULL `algorithm` passes its failure on. */
static struct rk_public_key *new_public_key(EVP_PKEY *key, const struct rk_algorithm *algorithm)
{
	struct rk_public_key *public = algorithm ? rk_allocate(sizeof(*public)) : NULL;

	if (!public) {
		EVP_PKEY_free(key);
		return NULL;
	}
	/* However it was written, it is written out in the one form that everything reads. */
	EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
				       OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED);
	EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_ENCODING,
				       OSSL_PKEY_EC_ENCODING_GROUP);
	*public = (struct rk_public_key){ algorithm, key };
	return public;
}

void rk_public_key_free(struct rk_public_key *public)
{
	if (public)
		EVP_PKEY_free(public->key);
	free(public);
}

struct rk_public_key *rk_key_public(const struct rk_key *key)
{
	EVP_PKEY *public = rk_blob_public(&key->blob);

	if (!public) {
		rk_fail_openssl("read the public key");
		return NULL;
	}
	return new_public_key(public, key->algorithm);
}

static EVP_PKEY *from_der(const uint8_t *der, long size)
{
	const uint8_t *cursor = der;
	EVP_PKEY *key = d2i_PUBKEY(NULL, &cursor, size);
	X509 *certificate = key ? NULL : d2i_X509(NULL, &der, size);

	if (certificate)
		key = X509_get_pubkey(certificate);
	X509_free(certificate);
	return key;
}

static EVP_PKEY *from_pem(const struct rk_input *input, const char *label)
{
	long size;
	uint8_t *der = rk_pem_decode(input, label, &size);
	EVP_PKEY *key = der ? from_der(der, size) : NULL;

	OPENSSL_free(der);
	return key;
}

static EVP_PKEY *from_key_file(const struct rk_input *input, const char *path)
{
	struct rk_key_file file;
	EVP_PKEY *key;

	if (!rk_key_file_parse(&file, input, path))
		return NULL;
	key = rk_blob_public(&file.blob);
	if (!key)
		rk_fail_damaged_key(path, "its public key is not on the curve");
	return key;
}

static bool is_valid(EVP_PKEY *key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, key, NULL);
	bool valid = context && EVP_PKEY_public_check_quick(context) > 0;

	EVP_PKEY_CTX_free(context);
	return valid;
}

static EVP_PKEY *parse(const struct rk_input *input, const char *path)
{
	EVP_PKEY *key;

	if (rk_input_contains(input, RK_KEY_LABEL))
		return from_key_file(input, path);
	key = from_pem(input, PEM_STRING_PUBLIC);
	if (!key)
		key = from_pem(input, PEM_STRING_X509);
	if (!key)
		key = from_der((const uint8_t *)input->data, (long)input->size);
	if (key && is_valid(key)) {
		ERR_clear_error();
		return key;
	}
	EVP_PKEY_free(key);
	if (rk_input_contains(input, "PRIVATE KEY-----"))
		rk_fail("%s is a plain private key. `openssl pkey -pubout` gives its public key.",
			path);
	else
		rk_fail("%s holds no valid public key, certificate or RegKey key.", path);
	return NULL;
}

struct rk_public_key *rk_public_key_load(const char *path, const char *algorithm)
{
	struct rk_input input;
	EVP_PKEY *key;

	if (!rk_read_pem_input(&input, path, "key file"))
		return NULL;
	key = parse(&input, path);
	rk_release_input(&input);
	return key ? new_public_key(key, rk_algorithm_for(key, algorithm, path)) : NULL;
}

const char *rk_public_key_algorithm(const struct rk_public_key *public)
{
	return public->algorithm->name;
}

size_t rk_public_key_to_pem(const struct rk_public_key *public, char *pem)
{
	uint8_t *der = NULL;
	int size = i2d_PUBKEY(public->key, &der);

	return rk_pem_encode(pem, PEM_STRING_PUBLIC, der, size);
}
