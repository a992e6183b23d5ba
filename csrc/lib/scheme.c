#include "scheme.h"

#include <openssl/evp.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "error.h"
#include "names.h"

static struct rk_hash {
	const char *name;
	EVP_MD *method; /* fetched once: a fetch takes longer than hashing a short message */
} hashes[] = {
	{ .name = "sha224" },	{ .name = "sha256" },	{ .name = "sha384" },
	{ .name = "sha512" },	{ .name = "sha3-256" }, { .name = "sha3-384" },
	{ .name = "sha3-512" },
};

static void fetch_hashes(void)
{
	for (size_t i = 0; i < RK_COUNT(hashes); i++)
		hashes[i].method = EVP_MD_fetch(NULL, hashes[i].name, NULL);
}

/* OpenSSL's other names for a hash, such as "SHA-256", count too. */
static const struct rk_hash *hash_named(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char list[128] = "";

	pthread_once(&once, fetch_hashes);
	for (size_t i = 0; i < RK_COUNT(hashes); i++) {
		if (!hashes[i].method)
			continue;
		if (EVP_MD_is_a(hashes[i].method, name))
			return &hashes[i];
		rk_list_choice(list, sizeof(list), hashes[i].name);
	}
	rk_fail("the hash '%s' is not supported. Choose from: %s.", name, list);
	return NULL;
}

const char *rk_hash_name(const struct rk_hash *hash)
{
	return hash->name;
}

bool rk_scheme_init(struct rk_scheme *scheme, const char *algorithm, const char *hash,
		    bool prehashed, const char *format)
{
	const struct rk_algorithm *row = rk_algorithm_named(algorithm);

	if (!row)
		return false;
	*scheme = (struct rk_scheme){ .prehashed = prehashed,
				      .raw = format && !strcmp(format, "raw") };
	if (format && !scheme->raw && strcmp(format, "der") != 0)
		return rk_fail("there is no signature format '%s'. Choose from: der, raw.", format);
	if (prehashed && !hash)
		return true;
	scheme->hash = hash_named(hash ? hash : row->hash);
	return scheme->hash;
}

static bool check_digest_size(const struct rk_hash *hash, size_t size)
{
	if (hash && size != (size_t)EVP_MD_get_size(hash->method))
		return rk_fail("a %s digest has %d bytes, and this has %zu. Give it in binary, not "
			       "as hex.",
			       hash->name, EVP_MD_get_size(hash->method), size);
	if (size == 0 || size > EVP_MAX_MD_SIZE)
		return rk_fail("a prehashed message must be a binary digest of 1 to %d bytes.",
			       EVP_MAX_MD_SIZE);
	return true;
}

bool rk_digest(const struct rk_scheme *scheme, const uint8_t *message, size_t size,
	       uint8_t e[RK_SCALAR_SIZE])
{
	uint8_t digest[EVP_MAX_MD_SIZE];
	unsigned int digest_size;

	if (!scheme->prehashed) {
		if (!EVP_Digest(message, size, digest, &digest_size, scheme->hash->method, NULL))
			return rk_fail_openssl("hash the message");
		message = digest;
		size = digest_size;
	} else if (!check_digest_size(scheme->hash, size)) {
		return false;
	}
	if (size > RK_SCALAR_SIZE)
		size = RK_SCALAR_SIZE;
	memset(e, 0, RK_SCALAR_SIZE - size);
	memcpy(e + RK_SCALAR_SIZE - size, message, size);
	return true;
}

static uint8_t *put_integer(uint8_t *out, const uint8_t number[RK_SCALAR_SIZE])
{
	size_t zeros = 0;
	bool looks_negative;

	while (zeros < RK_SCALAR_SIZE - 1 && number[zeros] == 0)
		zeros++;
	looks_negative = number[zeros] & 0x80;
	*out++ = 0x02;
	*out++ = (uint8_t)(looks_negative + RK_SCALAR_SIZE - zeros);
	if (looks_negative)
		*out++ = 0;
	return mempcpy(out, number + zeros, RK_SCALAR_SIZE - zeros);
}

/* Written out because i2d_ECDSA_SIG() allocates several times for every signature. */
size_t rk_encode_signature(uint8_t *out, const uint8_t r[RK_SCALAR_SIZE],
			   const uint8_t s[RK_SCALAR_SIZE], bool raw)
{
	size_t size;

	if (raw) {
		memcpy(mempcpy(out, r, RK_SCALAR_SIZE), s, RK_SCALAR_SIZE);
		return 2 * RK_SCALAR_SIZE;
	}
	size = (size_t)(put_integer(put_integer(out + 2, r), s) - out);
	out[0] = 0x30;
	out[1] = (uint8_t)(size - 2);
	return size;
}
