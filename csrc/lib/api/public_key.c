/* Public keys are libcrypto's. */
#include "public_key.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "families/family.h"
#include "formats/der.h"
#include "formats/pem.h"
#include "formats/public_forms.h"

static const struct rk_key_operations *keys_of(const struct rk_algorithm *algorithm)
{
	return rk_family_of(algorithm)->keys;
}

static bool is_available(const struct rk_algorithm *algorithm)
{
	return !keys_of(algorithm)->is_available || keys_of(algorithm)->is_available(algorithm);
}

EVP_PKEY *rk_public_half(const struct rk_key *key)
{
	EVP_PKEY *half =
		keys_of(key->algorithm)->public_half(key->algorithm, key->stored.public_key);

	if (!half && is_available(key->algorithm))
		rk_fail_openssl("read the public key");
	return half;
}

/* Frees `key`. A NULL `algorithm` passes its failure on. */
static struct rk_public_key *new_public_key(EVP_PKEY *key, const struct rk_algorithm *algorithm)
{
	struct rk_public_key *public =
		algorithm && is_available(algorithm) ? rk_allocate(sizeof(*public)) : NULL;

	if (public && key) {
		public->algorithm = algorithm;
		keys_of(algorithm)->adopt(public, key);
	}
	EVP_PKEY_free(key);
	if (!public || public->key)
		return public;
	free(public);
	rk_fail_openssl("read the public key");
	return NULL;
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
	return new_public_key(rk_public_half(key), key->algorithm);
}

static struct rk_public_key *from_key_file(const struct rk_input *input, const char *wanted,
					   const char *path)
{
	const struct rk_algorithm *algorithm;
	struct rk_key_file file;
	EVP_PKEY *key;

	if (!rk_key_file_parse(&file, input, path))
		return NULL;
	algorithm = rk_algorithm_numbered(file.key.header.algorithm);
	if (wanted && strcmp(wanted, algorithm->name) != 0) {
		rk_fail_invalid_key("%s is a key for %s, not for %s.", path, algorithm->name,
				    wanted);
		return NULL;
	}
	key = keys_of(algorithm)->public_half(algorithm, file.key.public_key);
	if (!key && is_available(algorithm))
		rk_fail_damaged_key(path, keys_of(algorithm)->public_flaw);
	return key ? new_public_key(key, algorithm) : NULL;
}

/* Frees `key`. Its type comes first: only a key that RegKey could use is worth checking. */
static struct rk_public_key *checked(EVP_PKEY *key, const char *wanted, const char *path)
{
	const struct rk_algorithm *algorithm = rk_algorithm_for(key, wanted, path);

	if (algorithm && !keys_of(algorithm)->is_valid(key)) {
		rk_fail_invalid_key(
			"%s holds no valid public key: its numbers are not those of one.", path);
		algorithm = NULL;
	}
	ERR_clear_error();
	return new_public_key(key, algorithm);
}

/* The keys that bare bytes can be: that of `wanted`, or else each that could have been generated.
 */
static size_t from_bare(const uint8_t bytes[RK_BARE_SIZE], const char *wanted, const char *path,
			struct rk_public_key **keys)
{
	const struct rk_algorithm *algorithm;
	char tried[64] = "";
	size_t count = 0;

	for (size_t row = 0; count < RK_READINGS_MAX && (algorithm = rk_algorithm_at(row)); row++) {
		const struct rk_operations *family = rk_family_of(algorithm);
		EVP_PKEY *key;

		if (!family->from_bare || (wanted && strcmp(wanted, algorithm->name) != 0))
			continue;
		rk_list_choice(tried, sizeof(tried), algorithm->name);
		key = family->from_bare(algorithm, bytes, !wanted);
		if (key && (keys[count] = new_public_key(key, algorithm)))
			count++;
	}
	ERR_clear_error();
	if (!*tried)
		rk_fail_invalid_key("%s is a key in hex, and %s has no such form.", path, wanted);
	else if (!count)
		rk_fail_invalid_key(
			"%s holds no valid public key: its hex is no point that is a key for %s%s.",
			path, wanted ? "" : "any of ", tried);
	return count;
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

static bool is_key_file(const struct rk_input *input)
{
	return rk_pem_has(input, RK_KEY_LABEL) && !rk_is_der(rk_input_bytes(input));
}

static size_t each_key_in(const struct rk_input *input, const char *wanted, const char *path,
			  struct rk_public_key **keys)
{
	uint8_t bare[RK_BARE_SIZE];
	EVP_PKEY *key;

	if (rk_read_bare_key(input, bare))
		return from_bare(bare, wanted, path, keys);
	if (is_key_file(input)) {
		keys[0] = from_key_file(input, wanted, path);
	} else {
		key = rk_first_public_key(input, false, path);
		keys[0] = key ? checked(key, wanted, path) : NULL;
	}
	return keys[0] ? 1 : 0;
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

	if (!rk_algorithm_named(algorithm) || !rk_read_pem_input(&input, path, "key file"))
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

/* Writes the key's SubjectPublicKeyInfo after the `*size` bytes that `der` already has. */
static bool append_der(EVP_PKEY *key, const char *path, uint8_t *der, size_t room, size_t *size)
{
	uint8_t *end = der + *size;
	int added = (size_t)i2d_PUBKEY(key, NULL) <= room - *size ? i2d_PUBKEY(key, &end) : 0;

	if (added <= 0) {
		rk_fail_invalid_key("%s holds no valid public key.", path);
		return false;
	}
	*size += (size_t)added;
	return true;
}

size_t rk_public_key_load_any(const char *path, uint8_t *der, size_t room)
{
	struct rk_public_key *ours[RK_READINGS_MAX];
	size_t count = 0, size = 0;
	uint8_t bare[RK_BARE_SIZE];
	EVP_PKEY *foreign = NULL;
	struct rk_input input;
	bool ok;

	if (!rk_read_pem_input(&input, path, "key file"))
		return 0;
	if (is_key_file(&input) || rk_read_bare_key(&input, bare))
		count = each_key_in(&input, NULL, path, ours);
	else
		foreign = rk_first_public_key(&input, true, path);
	ok = !foreign || append_der(foreign, path, der, room, &size);
	for (size_t i = 0; i < count; i++) {
		ok = ok && append_der(ours[i]->key, path, der, room, &size);
		rk_public_key_free(ours[i]);
	}
	ERR_clear_error();
	EVP_PKEY_free(foreign);
	rk_release_input(&input);
	return ok ? size : 0;
}

struct rk_public_key *rk_public_key_of(EVP_PKEY *key, const char *name)
{
	return EVP_PKEY_up_ref(key) ? new_public_key(key, rk_algorithm_for(key, NULL, name)) : NULL;
}

struct rk_public_key *rk_public_key_parse(const uint8_t *der, size_t size, const char *algorithm)
{
	EVP_PKEY *key = rk_public_key_in((struct rk_bytes){ der, size });

	if (key)
		return new_public_key(key, rk_algorithm_for(key, algorithm, "the peer"));
	rk_fail_invalid_key("the peer's public key is malformed.");
	return NULL;
}

size_t rk_public_key_point(const struct rk_public_key *public, uint8_t *encoded)
{
	const struct rk_key_operations *keys = keys_of(public->algorithm);

	return keys->encode_point ? keys->encode_point(public->algorithm, public->stored, encoded)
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
