/*
 * scrypt (RFC 7914), for the vault and for PKCS#8. Each of them limits the cost first.
 *
 * Its table V is far more than a user may lock in RAM, and gives away the result, so libcrypto's
 * scrypt will not do. Here V is encrypted under a random key that stays in locked memory: whatever
 * of it reaches swap is noise. ECB suffices, since V is pseudorandom and no block of it repeats.
 */
#include <emmintrin.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "plain.h"

/*
 * A block of Salsa20's 16 words. Between the two uses of PBKDF2, word 5i mod 16 is kept in place i,
 * so that each vector is a diagonal of the matrix, and four quarter-rounds run at once.
 */
typedef uint32_t words __attribute__((vector_size(16)));
union block {
	words diagonal[4];
	uint32_t word[16];
};

#define WORD_IN_PLACE(i) (5 * (i) % 16)
#define PLACE_OF_WORD(i) (13 * (i) % 16)

struct mixer {
	size_t n, blocks;     /* V has n rows, each of 2r blocks */
	union block *table;   /* V, encrypted */
	union block *scratch; /* one row */
	EVP_CIPHER_CTX *seal, *open;
};

static void permute(union block *blocks, size_t count, bool to_diagonals)
{
	for (size_t at = 0; at < count; at++) {
		union block before = blocks[at];

		for (size_t i = 0; i < 16; i++)
			blocks[at].word[i] =
				before.word[to_diagonals ? WORD_IN_PLACE(i) : PLACE_OF_WORD(i)];
	}
}

static words rotate(words x, int bits)
{
	return x << bits | x >> (32 - bits);
}

/* x = Salsa20/8(x XOR input) */
static inline void salsa(union block *x, const union block *input)
{
	words a = x->diagonal[0] ^= input->diagonal[0], b = x->diagonal[1] ^= input->diagonal[1];
	words c = x->diagonal[2] ^= input->diagonal[2], d = x->diagonal[3] ^= input->diagonal[3];

	for (int round = 0; round < 8; round++) {
		words transposed;

		b ^= rotate(a + d, 7);
		c ^= rotate(b + a, 9);
		d ^= rotate(c + b, 13);
		a ^= rotate(d + c, 18);

		/* Transposing the matrix makes the next round one of rows, or again of columns. */
		transposed = (words)_mm_shuffle_epi32((__m128i)d, _MM_SHUFFLE(0, 3, 2, 1));
		c = (words)_mm_shuffle_epi32((__m128i)c, _MM_SHUFFLE(1, 0, 3, 2));
		d = (words)_mm_shuffle_epi32((__m128i)b, _MM_SHUFFLE(2, 1, 0, 3));
		b = transposed;
	}
	x->diagonal[0] += a;
	x->diagonal[1] += b;
	x->diagonal[2] += c;
	x->diagonal[3] += d;
}

/* Section 4: out = scryptBlockMix(in) */
static void mix_row(union block *out, const union block *in, size_t blocks)
{
	union block x = in[blocks - 1];

	for (size_t i = 0; i < blocks; i++) {
		salsa(&x, &in[i]);
		out[i / 2 + i % 2 * (blocks / 2)] = x;
	}
}

static bool cipher_row(EVP_CIPHER_CTX *context, union block *out, const union block *in,
		       size_t blocks)
{
	int size;

	return EVP_CipherUpdate(context, (uint8_t *)out, &size, (const uint8_t *)in,
				(int)(blocks * sizeof(*in)));
}

/* Section 5: x = scryptROMix(x) */
static bool mix_through_table(const struct mixer *mixer, union block *x)
{
	union block *scratch = mixer->scratch;
	size_t blocks = mixer->blocks;

	for (size_t i = 0; i < mixer->n; i++) {
		if (!cipher_row(mixer->seal, &mixer->table[i * blocks], x, blocks))
			return false;
		mix_row(x, memcpy(scratch, x, blocks * sizeof(*x)), blocks);
	}
	for (size_t i = 0; i < mixer->n; i++) {
		const uint32_t *last = x[blocks - 1].word;
		size_t j = ((size_t)last[PLACE_OF_WORD(1)] << 32 | last[0]) & (mixer->n - 1);

		if (!cipher_row(mixer->open, scratch, &mixer->table[j * blocks], blocks))
			return false;
		for (size_t at = 0; at < blocks; at++)
			for (size_t k = 0; k < 4; k++)
				scratch[at].diagonal[k] ^= x[at].diagonal[k];
		mix_row(x, scratch, blocks);
	}
	return true;
}

static EVP_CIPHER_CTX *new_cipher(const uint8_t *key, bool encrypts)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();

	if (context && EVP_CipherInit_ex(context, EVP_aes_256_ecb(), NULL, key, NULL, encrypts) &&
	    EVP_CIPHER_CTX_set_padding(context, 0))
		return context;
	EVP_CIPHER_CTX_free(context);
	return NULL;
}

static bool pbkdf2(const struct passphrase *passphrase, const void *salt, size_t salt_size,
		   void *out, size_t size)
{
	return PKCS5_PBKDF2_HMAC(passphrase->text, (int)passphrase->size, salt, (int)salt_size, 1,
				 EVP_sha256(), (int)size, out);
}

/* Section 6. `rows` has room for p rows. */
static bool derive(const struct mixer *mixer, const struct passphrase *passphrase,
		   struct rk_bytes salt, union block *rows, size_t p, uint8_t *out, size_t size)
{
	size_t blocks = p * mixer->blocks;
	bool ok = pbkdf2(passphrase, salt.at, salt.size, rows, blocks * sizeof(*rows));

	permute(rows, blocks, true);
	for (size_t i = 0; ok && i < p; i++)
		ok = mix_through_table(mixer, &rows[i * mixer->blocks]);
	permute(rows, blocks, false);
	return ok && pbkdf2(passphrase, rows, blocks * sizeof(*rows), out, size);
}

bool derive_by_scrypt(const struct passphrase *passphrase, struct rk_bytes salt,
		      struct scrypt_cost cost, uint8_t *out, size_t size, const char *path)
{
	struct mixer mixer = { .n = cost.n, .blocks = 2 * cost.r };
	size_t row_size = mixer.blocks * sizeof(union block);
	union block *rows;
	uint8_t key[32];
	bool ok;

	if (RAND_priv_bytes(key, sizeof(key)) != 1)
		return rk_fail_openssl("get random bytes");
	mixer.seal = new_cipher(key, true);
	mixer.open = new_cipher(key, false);
	rk_wipe(key, sizeof(key));
	rows = OPENSSL_malloc(cost.p * row_size);
	mixer.scratch = OPENSSL_malloc(row_size);
	mixer.table = malloc(cost.n * row_size); /* libcrypto's allocator would lock it */

	/* With a valid cost, nothing but an allocation can fail. */
	ok = mixer.seal && mixer.open && rows && mixer.scratch && mixer.table &&
	     derive(&mixer, passphrase, salt, rows, cost.p, out, size);
	free(mixer.table);
	OPENSSL_clear_free(mixer.scratch, row_size);
	OPENSSL_clear_free(rows, cost.p * row_size);
	EVP_CIPHER_CTX_free(mixer.seal);
	EVP_CIPHER_CTX_free(mixer.open);
	return ok || rk_fail("out of memory: scrypt needs %g MiB for %s. Free some, or raise this "
			     "process's limit.",
			     rk_scrypt_mebibytes(cost.n, cost.r), path);
}
