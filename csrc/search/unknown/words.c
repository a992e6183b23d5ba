#include "words.h"

#include <string.h>

#include "windows.h"

#define NO_LIMB UINT64_MAX
#define SMALL_BITS 10 /* two random limbs of 26 bits are both this short once in 2^32 times */

static inline uint64_t limb_at(const struct words *form, const uint8_t *at)
{
	const uint64_t mask = (1ULL << form->bits) - 1;
	uint32_t half;
	uint64_t word;
	double real;

	if (form->is_double) {
		memcpy(&real, at, sizeof(real));
		return real >= 0 && real <= (double)mask && real == (uint32_t)real ? (uint32_t)real
										   : NO_LIMB;
	}
	memcpy(&half, at, sizeof(half));
	word = half;
	if (form->size == sizeof(word))
		memcpy(&word, at, sizeof(word));
	return word & ~(mask << form->shift) ? NO_LIMB : word >> form->shift;
}

/* Whether the number fits. */
static bool join(const struct words *form, const uint8_t *at, size_t limbs, uint8_t *number,
		 size_t width)
{
	uint64_t held = 0;
	unsigned bits = 0;

	for (size_t i = 0; i < width; i++, held >>= 8, bits -= 8) {
		for (; bits < 8; bits += form->bits, at += form->size)
			if (limbs) {
				held |= limb_at(form, at) << bits;
				limbs--;
			}
		number[i] = (uint8_t)held;
	}
	return !held && !limbs;
}

size_t words_read(const struct words *layout, size_t limbs, size_t width, const uint8_t *data,
		  size_t size, size_t *position, uint8_t *numbers, uint32_t *offsets, size_t room)
{
	const struct words form = *layout;
	const size_t top_bits = 8 * width - (limbs - 1) * form.bits;
	const struct window_limits limits = window_limits_for(width);
	size_t found = 0, start = *position, run = 0;

	/* Two small limbs in a row are no part of a random number, and rule out most of memory. */
	for (size_t at = start, small = 0; found < room && at + form.size <= size;
	     at += form.size) {
		uint64_t limb = limb_at(&form, data + at);
		uint32_t offset;

		if (limb == NO_LIMB) {
			run = small = 0;
			continue;
		}
		if (++run >= limbs && limb && (top_bits >= form.bits || !(limb >> top_bits))) {
			start = at - (limbs - 1) * form.size;
			if (join(&form, data + start, limbs, numbers + found * width, width) &&
			    random_windows(numbers + found * width, width, width, 1, limits,
					   &offset))
				offsets[found++] = (uint32_t)start;
		}
		small = limb >> SMALL_BITS ? 0 : small + 1;
		if (small >= 2)
			run = 1;
	}
	*position = found == room ? start + form.size : size;
	return found;
}

size_t words_equal(const uint8_t *data, size_t size, size_t first, uint64_t mask, uint64_t value,
		   uint32_t *offsets)
{
	size_t count = 0;

	for (size_t at = first; at + 8 <= size; at += 8) {
		uint64_t word;

		memcpy(&word, data + at, 8);
		if (__builtin_expect((word & mask) == value, 0))
			offsets[count++] = at;
	}
	return count;
}
