/* OpenBSD's bcrypt_pbkdf, from which OpenSSH derives a key file's key. libcrypto lacks it. */
#define OPENSSL_SUPPRESS_DEPRECATED /* only Blowfish's low-level interface shows its state */
#include <openssl/blowfish.h>
#include <openssl/bn.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "plain.h"

#define BLOCK 32
#define STATE_WORDS (sizeof(BF_KEY) / sizeof(BF_LONG))
#define GUARD_BITS 64

union state {
	BF_KEY cipher;
	BF_LONG words[STATE_WORDS];
};

/* total += factor * arctan(1/x), in fixed point with `bits` after the point. */
static bool add_arctangent(BIGNUM *total, int factor, BN_ULONG x, int bits)
{
	BIGNUM *power = BN_new(), *term = BN_new();
	bool ok = power && term && BN_set_word(power, (BN_ULONG)abs(factor) * x) &&
		  BN_lshift(power, power, bits);

	for (BN_ULONG odd = 1; ok && !BN_is_zero(power); odd += 2, factor = -factor) {
		BN_div_word(power, x * x);
		ok = BN_copy(term, power) && BN_div_word(term, odd) != (BN_ULONG)-1 &&
		     (factor > 0 ? BN_add : BN_sub)(total, total, term);
	}
	BN_free(power);
	BN_free(term);
	return ok;
}

/* Blowfish starts from the fraction of pi, which Machin's formula gives. */
static bool initial_state(union state *state)
{
	const int bits = 8 * sizeof(*state) + GUARD_BITS;
	BIGNUM *pi = BN_new();
	bool ok = pi && add_arctangent(pi, 16, 5, bits) && add_arctangent(pi, -4, 239, bits) &&
		  BN_mask_bits(pi, bits) && BN_rshift(pi, pi, GUARD_BITS) &&
		  BN_bn2binpad(pi, (uint8_t *)state, sizeof(*state)) > 0;

	for (size_t i = 0; i < STATE_WORDS; i++)
		state->words[i] = __builtin_bswap32(state->words[i]);
	BN_free(pi);
	return ok;
}

/* Big-endian word `index` of a SHA-512 digest that repeats for ever. */
static BF_LONG word_of(const uint8_t *digest, size_t index)
{
	uint32_t word;

	memcpy(&word, digest + 4 * index % SHA512_DIGEST_LENGTH, sizeof(word));
	return __builtin_bswap32(word);
}

/* Blowfish's key schedule, with an optional salt mixed into each block. */
static void expand(union state *state, const uint8_t *key, const uint8_t *salt)
{
	BF_LONG block[2] = { 0 };

	for (size_t i = 0; i < RK_COUNT(state->cipher.P); i++)
		state->words[i] ^= word_of(key, i);
	for (size_t i = 0; i < STATE_WORDS; i += 2) {
		for (size_t half = 0; salt && half < 2; half++)
			block[half] ^= word_of(salt, i + half);
		BF_encrypt(block, &state->cipher);
		memcpy(&state->words[i], block, sizeof(block));
	}
}

static void bcrypt_hash(union state state, const uint8_t *key, const uint8_t *salt,
			uint8_t out[BLOCK])
{
	static const uint8_t text[SHA512_DIGEST_LENGTH] = "OxychromaticBlowfishSwatDynamite";
	BF_LONG words[BLOCK / 4];

	expand(&state, key, salt);
	for (int round = 0; round < 64; round++) {
		expand(&state, salt, NULL);
		expand(&state, key, NULL);
	}
	for (size_t i = 0; i < RK_COUNT(words); i++)
		words[i] = word_of(text, i);
	for (size_t i = 0; i < 64 * RK_COUNT(words); i += 2)
		BF_encrypt(&words[i % RK_COUNT(words)], &state.cipher);
	memcpy(out, words, BLOCK); /* little-endian, unlike the rest */
}

bool bcrypt_pbkdf(const struct passphrase *passphrase, struct rk_bytes salt, uint32_t rounds,
		  uint8_t *out, size_t size)
{
	uint8_t key[SHA512_DIGEST_LENGTH], round_salt[SHA512_DIGEST_LENGTH], hash[BLOCK];
	size_t blocks = (size + BLOCK - 1) / BLOCK;
	union state initial;
	SHA512_CTX context;

	if (!initial_state(&initial) ||
	    !SHA512((const uint8_t *)passphrase->text, passphrase->size, key))
		return rk_fail_openssl("derive a key");
	memset(out, 0, size);
	for (size_t block = 0; block < blocks; block++) {
		SHA512_Init(&context);
		SHA512_Update(&context, salt.at, salt.size);
		SHA512_Update(&context, (uint8_t[]){ 0, 0, 0, (uint8_t)(block + 1) }, 4);
		SHA512_Final(round_salt, &context);
		for (uint32_t round = 0; round < rounds; round++) {
			bcrypt_hash(initial, key, round_salt, hash);
			SHA512(hash, sizeof(hash), round_salt);
			for (size_t i = 0; i * blocks + block < size;
			     i++) /* the blocks interleave */
				out[i * blocks + block] ^= hash[i];
		}
	}
	return true;
}
