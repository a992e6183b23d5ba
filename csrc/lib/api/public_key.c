/* Public keys are libcrypto's. */
#include "public_key.h"

#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "families/family.h"
#include "keyfiles/error.h"
#include "keyfiles/pem.h"
#include "keyfiles/public/public_forms.h"
#include "keyfiles/public/readings.h"

EVP_PKEY *rk_public_half(const struct rk_key *key)
{
	const struct rk_key_type *type = rk_type_of(key->algorithm);
	EVP_PKEY *half = type->shape->public_half(type, key->stored.public_key);

	if (!half && rk_is_available(type))
		rk_fail_openssl("read the public key");
	return half;
}

/* Takes over the reading's key. */
static struct rk_public_key *from_reading(const struct rk_reading *reading)
{
	struct rk_public_key *public = rk_allocate(sizeof(*public));

	if (!public) {
		EVP_PKEY_free(reading->key);
		return NULL;
	}
	public->algorithm = rk_algorithm_of(reading->type);
	public->key = reading->key;
	RK_COPY(public->stored, reading->stored);
	return public;
}

/* Frees `key`. A NULL `type` passes its failure on. */
static struct rk_public_key *new_public_key(EVP_PKEY *key, const struct rk_key_type *type)
{
	struct rk_reading reading;

	return rk_adopt(&reading, key, type) ? from_reading(&reading) : NULL;
}

struct rk_public_key *rk_public_key_copy(const struct rk_public_key *public)
{
	struct rk_public_key *copy = rk_allocate(sizeof(*copy));

	if (copy) {
		*copy = *public;
		EVP_PKEY_up_ref(copy->key);
	}
	return copy;
}

void rk_public_key_free(struct rk_public_key *public)
{
	if (public)
		EVP_PKEY_free(public->key);
	free(public);
}

struct rk_public_key *rk_key_public(const struct rk_key *key)
{
	return new_public_key(rk_public_half(key), rk_type_of(key->algorithm));
}

/* Frees them all, unless there is just one. */
static struct rk_public_key *only_one(struct rk_public_key **keys, size_t count, const char *path)
{
	char choices[64] = "";

	if (count <= 1)
		return count ? keys[0] : NULL;
	for (size_t i = 0; i < count; i++) {
		rk_list_choice(choices, sizeof(choices), keys[i]->algorithm->name);
		rk_public_key_free(keys[i]);
	}
	rk_fail_invalid_key("%s is a key in hex, which names no algorithm, and it fits each of %s.",
			    path, choices);
	return NULL;
}

static size_t each_key_in(const struct rk_input *input, const char *wanted, const char *path,
			  struct rk_public_key **keys)
{
	struct rk_reading readings[RK_READINGS_MAX];
	size_t found = rk_readings_in(input, wanted, path, readings), count = 0;

	for (size_t i = 0; i < found; i++)
		if ((keys[count] = from_reading(&readings[i])))
			count++;
	return count;
}

struct rk_public_key *rk_public_key_from(const struct rk_input *input, const char *wanted,
					 const char *path)
{
	struct rk_public_key *keys[RK_READINGS_MAX];

	return only_one(keys, each_key_in(input, wanted, path, keys), path);
}

size_t rk_public_key_load_each(const char *path, const char *algorithm, struct rk_public_key **keys)
{
	struct rk_input input;
	size_t count;

	if (!rk_read_public_input(&input, path, algorithm))
		return 0;
	count = each_key_in(&input, algorithm, path, keys);
	rk_release_input(&input);
	return count;
}

struct rk_public_key *rk_public_key_load(const char *path, const char *algorithm)
{
	struct rk_public_key *keys[RK_READINGS_MAX];

	return only_one(keys, rk_public_key_load_each(path, algorithm, keys), path);
}

struct rk_public_key *rk_public_key_of(EVP_PKEY *key, const char *name)
{
	return EVP_PKEY_up_ref(key) ? new_public_key(key, rk_key_type_for(key, NULL, name)) : NULL;
}

struct rk_public_key *rk_public_key_parse(const uint8_t *der, size_t size, const char *algorithm)
{
	EVP_PKEY *key = rk_public_key_in((struct rk_bytes){ der, size });

	if (key)
		return new_public_key(key, rk_key_type_for(key, algorithm, "the peer"));
	rk_fail_invalid_key("the peer's public key is malformed.");
	return NULL;
}

size_t rk_public_key_point(const struct rk_public_key *public, uint8_t *encoded)
{
	const struct rk_key_operations *keys = rk_family_of(public->algorithm)->keys;

	return keys->encode_point
		       ? keys->encode_point(rk_type_of(public->algorithm), public->stored, encoded)
		       : 0;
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
