#include "known_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <stdio.h>
#include <string.h>

#include "keyfiles/plain/plain.h"
#include "keyfiles/public/key_types.h"

EVP_PKEY *known_key_read(const char *name, const uint8_t *content, size_t size,
			 const char *algorithm, const char *passphrase_file,
			 struct known_parts *parts)
{
	struct rk_passphrase_source passphrase = { .from = RK_FROM_TERMINAL };
	struct key_source source = { .path = name,
				     .passphrase_source = &passphrase,
				     .any_type = true,
				     .algorithm = algorithm,
				     .value = parts->value };
	const struct rk_key_type *type = rk_key_type_named(algorithm);
	struct rk_input input;
	EVP_PKEY *key;

	_Static_assert(sizeof(parts->passphrase) == RK_PASSPHRASE_MAX, "a passphrase fits");
	if (passphrase_file) {
		passphrase.from = RK_FROM_FILE;
		snprintf(passphrase.text, sizeof(passphrase.text), "%s", passphrase_file);
	}
	if (type) {
		source.curve = type->curve;
		source.scalar_size = (size_t)type->size;
	}
	if (!rk_copy_input(&input, (struct rk_bytes){ content, size }))
		return NULL;
	key = read_plain_key(&source, &input);
	parts->value_size = source.value_size;
	parts->is_raw_value = source.is_raw_value;
	snprintf(parts->algorithm, sizeof(parts->algorithm), "%s", source.own_algorithm);
	parts->passphrase_size = source.given ? source.passphrase.size : 0;
	memcpy(parts->passphrase, source.passphrase.text, parts->passphrase_size);
	return key;
}

EVP_PKEY *known_key_generate(const char *type, const char *curve, size_t bits)
{
	EVP_PKEY *key = curve ? EVP_PKEY_Q_keygen(NULL, NULL, type, curve)
			      : EVP_PKEY_Q_keygen(NULL, NULL, type, bits);

	ERR_clear_error();
	return key;
}

void known_key_free(EVP_PKEY *key)
{
	EVP_PKEY_free(key);
}

size_t known_key_number(const EVP_PKEY *key, const char *name, uint8_t *number, size_t capacity)
{
	BIGNUM *value = NULL;
	size_t size = 0;

	if (EVP_PKEY_get_bn_param(key, name, &value) && (size_t)BN_num_bytes(value) <= capacity)
		size = (size_t)BN_bn2bin(value, number);
	BN_clear_free(value);
	ERR_clear_error();
	return size;
}

size_t known_key_octets(const EVP_PKEY *key, const char *name, uint8_t *octets, size_t capacity)
{
	size_t size = 0;

	if (!EVP_PKEY_get_octet_string_param(key, name, octets, capacity, &size))
		size = 0;
	ERR_clear_error();
	return size;
}

size_t known_key_public(const EVP_PKEY *key, uint8_t *der, size_t capacity)
{
	int size = i2d_PUBKEY(key, NULL);

	size = size > 0 && (size_t)size <= capacity ? i2d_PUBKEY(key, &der) : 0;
	ERR_clear_error();
	return size > 0 ? (size_t)size : 0;
}

size_t known_key_pem(const EVP_PKEY *key, uint8_t *pem, size_t capacity)
{
	BIO *text = BIO_new(BIO_s_mem());
	size_t size = 0;

	if (text && PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL) &&
	    (size_t)BIO_pending(text) <= capacity)
		BIO_read_ex(text, pem, capacity, &size);
	BIO_free(text);
	ERR_clear_error();
	return size;
}

const char *known_key_type(const EVP_PKEY *key)
{
	const char *name = EVP_PKEY_get0_type_name(key);

	return name ? name : "unknown";
}
