#include "limb_looks.h"

/* The looks that each bit of a block's verdict keeps, as the bits 2 * offset + is_near. */
#define FAR_AT(offset) (1ULL << 2 * (offset))
#define NEAR_AROUND(offset) (2ULL << 2 * (offset) | 2ULL << 2 * ((offset) - NEAR))
static const uint64_t looks_of[] = {
	FAR_AT(0),  FAR_AT(1),	     FAR_AT(2), FAR_AT(3),	FAR_AT(4), FAR_AT(5),
	FAR_AT(6),  FAR_AT(7),	     0,		NEAR_AROUND(8), FAR_AT(8), NEAR_AROUND(16),
	FAR_AT(16), NEAR_AROUND(24),
};

/*
 * Asks the filter about each block. A block that repeats one word holds no limbs. A look that sees
 * what the one before it saw is dropped: limbs.c finds the words from either.
 */
static void judge(struct filter firsts, const uint8_t *block, size_t count, uint16_t *verdicts)
{
	for (; count--; block += BLOCK, verdicts++) {
		*verdicts = 0;
		if (!(difference(block, 8) | difference(block + 8, 8) | difference(block + 16, 8)))
			continue;
		for (uint32_t i = 0, last = 0, hash; i < 8; i++, last = hash) {
			hash = first_hash(block + i, FAR);
			*verdicts |= (filter_has(firsts, hash) & (hash != last)) << i;
		}
		for (int i = 1; i <= 3; i++)
			*verdicts |= filter_has(firsts, first_hash(block + 8 * i, NEAR))
				     << (7 + 2 * i);
		for (int i = 1; i <= 2; i++)
			*verdicts |= filter_has(firsts, first_hash(block + 8 * i, FAR))
				     << (8 + 2 * i);
	}
}

#ifdef HAS_TUNED
/* Hashes eight differences. The lowest set bit, as a float, has its place for an exponent. */
TUNED static inline lanes first_hashes(lanes low, lanes high)
{
	lanes is_empty = (lanes)(low == 0);
	__m256i zeros, rest;

	low |= high & is_empty, high &= ~is_empty;
	zeros = (__m256i)(((lanes)_mm256_cvtepi32_ps((__m256i)(low & -low)) << 1 >> 24) - 127);
	rest = (__m256i)(32 - (lanes)zeros);
	return FILTER_HASH((lanes)(_mm256_srlv_epi32((__m256i)low, zeros) |
				   _mm256_sllv_epi32((__m256i)high, rest)),
			   (lanes)_mm256_srlv_epi32((__m256i)high, zeros));
}

TUNED static void judge_tuned(struct filter firsts, const uint8_t *block, size_t count,
			      uint16_t *verdicts)
{
	const lanes each = { 0, 1, 2, 3, 4, 5, 6, 7 }, each_offset = 0x03020100 + each * 0x01010101;
	const lanes is_far = { 0, 0, ~0u, 0, ~0u, 0, 0, 0 },
		    is_near = { 0, ~0u, 0, ~0u, 0, ~0u, 0, 0 };

	for (; count--; block += BLOCK, verdicts++) {
		lanes next = lanes_at(block + 8), differences = lanes_at(block) ^ next;
		__m256i head = _mm256_permute4x64_epi64((__m256i)differences, 0x44);
		lanes pairs = next ^ (lanes)_mm256_slli_epi64((__m256i)next, 32), unaligned,
		      aligned, last;

		if (_mm256_testz_si256((__m256i)differences, _mm256_set_epi64x(0, -1, -1, -1))) {
			*verdicts = 0;
			continue;
		}
		unaligned = first_hashes(
			(lanes)_mm256_shuffle_epi8(head, (__m256i)each_offset),
			(lanes)_mm256_shuffle_epi8(head, (__m256i)(each_offset + 0x04040404)));
		last = (lanes)_mm256_permutevar8x32_epi32((__m256i)unaligned, (__m256i)(each - 1)) &
		       (lanes)(each != 0);
		unaligned &= (lanes)(unaligned != last);
		aligned = first_hashes((differences & is_far) | (pairs & is_near),
				       (lanes)_mm256_srli_epi64((__m256i)differences, 32) & is_far);
		*verdicts = filter_has_lanes(firsts, unaligned) |
			    (filter_has_lanes(firsts, aligned * ((is_near & NEAR_FACTOR) | 1)) &
			     0x3e) << 8;
	}
}
#endif

size_t limb_looks_sift(struct filter firsts, const uint8_t *data, size_t size, size_t address,
		       struct looks *kept)
{
	size_t blocks = size < 16 ? 0 : (size - 16) / BLOCK, count = 0;
	uint16_t verdicts[BATCH];

	kept->looks[count++] = 1; /* the near look at 0, which no block has */
	if (address % 8 || !blocks) {
		kept->looks[count] = 0;
		kept->count = count + (size >= FAR + 8);
		return 1;
	}
	blocks = blocks < BATCH ? blocks : BATCH;
	BEST(judge, firsts, data, blocks, verdicts);
	for (size_t i = 0; i < blocks; i++) {
		uint64_t looks = 0;

		for (unsigned int verdict = verdicts[i]; verdict; verdict &= verdict - 1)
			looks |= looks_of[__builtin_ctz(verdict)];
		for (; looks; looks &= looks - 1)
			kept->looks[count++] = (uint32_t)(2 * i * BLOCK) + __builtin_ctzll(looks);
	}
	kept->count = count;
	return blocks * BLOCK;
}
