/* BIP-340. */
#include <string.h>

#include "base/hashes.h"
#include "schnorr.h"

/* BIP-340's form of a public key is x alone. */
static EVP_PKEY *from_bare(const struct rk_algorithm *algorithm, const uint8_t *x, bool is_guess)
{
	uint8_t compressed[RK_COMPRESSED_SIZE] = { 2 };

	(void)is_guess; /* every point has the group's order */
	memcpy(compressed + 1, x, sizeof(compressed) - 1);
	return rk_ec_from_octets(algorithm, compressed, sizeof(compressed));
}

static bool factor(const struct rk_key *key, struct rk_lane *lane, struct rk_ec_operands *operands,
		   const struct rk_statement *message)
{
	(void)lane;
	return rk_bip340_challenge(rk_sha256_of_two, key->stored.public_key, operands->point,
				   message->bytes, message->size, operands->r);
}

static size_t encode(const struct rk_scheme *scheme, const uint8_t *r, const uint8_t *s,
		     uint8_t *signature)
{
	size_t width = scheme->algorithm->width;

	memcpy(mempcpy(signature, r, width), s, width);
	return width + width;
}

static const struct rk_ec_signer signer = { .has_challenge = true,
					    .factor = factor,
					    .encode = encode };

static enum rk_verification verify(const struct rk_public_key *public,
				   const struct rk_scheme *scheme,
				   const struct rk_statement *statement, const uint8_t *signature,
				   size_t size)
{
	(void)scheme;
	return rk_verify_schnorr(public, rk_bip340_challenge, true, statement, signature, size);
}

const struct rk_operations rk_bip340 = {
	.name = "bip340",
	.title = "Schnorr",
	.keys = &rk_ec_keys,
	.from_bare = from_bare,
	.sign = rk_ec_sign,
	.sign_many = rk_ec_sign_many,
	.signer = &signer,
	.verify = verify,
};
