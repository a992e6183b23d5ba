#include "factors.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

/* 2^64 - 1 is a multiple of these primes, so the sum of the limbs tells. Half of all numbers do. */
static bool has_small_factor(const uint64_t *p, size_t limbs)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < limbs; i++) {
		bool carry = __builtin_add_overflow(sum, p[i], &sum);

		sum += carry;
	}
	return sum % 3 == 0 || sum % 5 == 0 || sum % 17 == 0;
}

/* Hensel's division, which clears `rest` from its lowest limb up. p is odd, and its top is not 0.
 */
static bool divides(const uint64_t *p, size_t p_limbs, uint64_t *rest, size_t limbs)
{
	uint64_t inverse = p[0], owed = 0;

	for (int round = 0; round < 5; round++) /* Newton's method */
		inverse *= 2 - p[0] * inverse;
	for (size_t i = 0; i + p_limbs <= limbs; i++) {
		uint64_t q = rest[i] * inverse, borrow = 0;
		wide top;

		for (size_t j = 0; j < p_limbs; j++) {
			wide product = (wide)q * p[j] + borrow;

			borrow = (uint64_t)(product >> 64) +
				 __builtin_sub_overflow(rest[i + j], (uint64_t)product,
							&rest[i + j]);
		}
		top = (wide)rest[i + p_limbs] - borrow - owed;
		rest[i + p_limbs] = (uint64_t)top;
		owed = top >> 64 != 0;
	}
	for (size_t i = limbs + 1 - p_limbs; i <= limbs; i++)
		owed |= rest[i];
	return !owed;
}

long factors_find(const uint8_t *n, size_t size, size_t width, const uint8_t *data,
		  const uint32_t *offsets, size_t count, uint32_t *found)
{
	const size_t limbs = (size + 7) / 8;
	uint64_t *rest = calloc(2 * limbs + 1, sizeof(*rest)), *p;
	long hits = 0;

	if (!rest)
		return -1;
	p = rest + limbs + 1;
	for (size_t i = 0; i < count; i++) {
		size_t p_limbs = (width + 7) / 8;

		if (data[offsets[i]] % 2 == 0)
			continue;
		memcpy(p, data + offsets[i], width);
		while (!p[p_limbs - 1])
			p_limbs--;
		if (p_limbs == 1 || has_small_factor(p, p_limbs))
			continue;
		rest[limbs - 1] = rest[limbs] = 0;
		memcpy(rest, n, size);
		if (divides(p, p_limbs, rest, limbs))
			found[hits++] = offsets[i];
	}
	free(rest);
	return hits;
}
