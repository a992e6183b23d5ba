#include "exponents.h"

#include "bits.h"

#define STEP_SIZE (8 * (EXPONENT_WORDS + 1))

static inline uint32_t distance_of(const uint8_t *seen, const uint8_t *step, uint32_t k)
{
	unsigned __int128 sum = (unsigned __int128)eight_bytes(step) * k;
	uint32_t distance = 0;

	for (int i = 0; i < EXPONENT_WORDS; i++) {
		sum = (sum >> 64) + (unsigned __int128)eight_bytes(step + 8 + 8 * i) * k;
		distance += weight((uint64_t)sum ^ eight_bytes(seen + 8 * i));
	}
	return distance;
}

COUNTS_BITS struct multiple exponent_match(const uint8_t *seen, const uint8_t *steps, size_t count,
					   uint32_t e, double rate)
{
	const uint64_t lowest = eight_bytes(seen);
	const int farthest = at_most(64, rate / 2, 3.5) + 1;
	struct multiple best = { 0, 0, UINT32_MAX };

	for (uint32_t i = 0; i < count; i++) {
		const uint8_t *step = steps + i * STEP_SIZE;
		unsigned __int128 low, sum = 0;

		memcpy(&low, step, sizeof(low));
		for (uint32_t k = 1; k < e; k++) {
			uint32_t distance;

			sum += low;
			if (__builtin_expect(weight((uint64_t)(sum >> 64) ^ lowest) > farthest, 1))
				continue;
			if ((distance = distance_of(seen, step, k)) < best.distance)
				best = (struct multiple){ k, i, distance };
		}
	}
	return best;
}
