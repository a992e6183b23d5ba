#include "windows.h"

#include <math.h>
#include <string.h>

#define MISS 2e-8 /* the share of random windows that one limit may turn away */

static size_t fewest_distinct(size_t width)
{
	double chance[257] = { 1 }, below = 0; /* of each number of distinct bytes */
	size_t limit = 0;

	for (size_t i = 0; i < width; i++) {
		for (int n = 256; n > 0; n--)
			chance[n] = (chance[n] * n + chance[n - 1] * (257 - n)) / 256;
		chance[0] = 0;
	}
	while ((below += chance[limit]) <= MISS)
		limit++;
	return limit;
}

/* The count of high bytes is binomial, and may be too far off on either side. */
static size_t fewest_of_each(size_t width)
{
	double log_chance = -(double)width, below = 0;
	size_t limit = 0;

	while ((below += 2 * exp2(log_chance)) <= MISS) {
		log_chance += log2((double)(width - limit) / (double)(limit + 1));
		limit++;
	}
	return limit;
}

struct window_limits window_limits_for(size_t width)
{
	return (struct window_limits){ fewest_distinct(width), fewest_of_each(width) };
}

size_t random_windows(const uint8_t *data, size_t size, size_t width, size_t step,
		      struct window_limits limits, uint32_t *offsets)
{
	size_t distinct = 0, high = 0, found = 0;
	uint16_t seen[256] = { 0 };

	for (size_t end = 0; end < size; end++) {
		size_t start;

		/* A window of one byte stays as it is while that byte goes on. */
		if (distinct == 1 && end >= width)
			while (end + 8 < size && memcmp(data + end - 1, data + end, 8) == 0)
				end += 8;
		start = end + 1 - width;
		distinct += seen[data[end]]++ == 0;
		high += data[end] >> 7;
		if (end + 1 < width)
			continue;
		if (distinct >= limits.distinct && high >= limits.of_each &&
		    width - high >= limits.of_each && (step == 1 || start % step == 0))
			offsets[found++] = (uint32_t)start;
		distinct -= --seen[data[start]] == 0;
		high -= data[start] >> 7;
	}
	return found;
}

size_t mirror_windows(const uint32_t *offsets, size_t count, size_t last, size_t word,
		      uint32_t *mirrored)
{
	size_t kept = 0;

	while (count--) {
		mirrored[kept] = (uint32_t)(last - offsets[count]);
		kept += (offsets[count] & (word - 1)) == 0;
	}
	return kept;
}
