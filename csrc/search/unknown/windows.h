/* Tells the windows of a dump that could be a random number from the great many that could not. */
#ifndef RK_WINDOWS_H
#define RK_WINDOWS_H

#include <stddef.h>
#include <stdint.h>

/* What a window needs to count as random. */
struct window_limits {
	size_t distinct; /* byte values */
	size_t of_each;	 /* bytes below 0x80, and bytes from 0x80 up */
};

/*
 * The highest limits of which `width` random bytes fail each at most once in 50 million times. For
 * 32 bytes they are 21 and 2.
 */
struct window_limits window_limits_for(size_t width);

/*
 * Writes the offset of each window of `width` bytes that meets the limits and starts at a multiple
 * of `step`, and returns how many. `offsets` needs room for size / step of them.
 */
size_t random_windows(const uint8_t *data, size_t size, size_t width, size_t step,
		      struct window_limits limits, uint32_t *offsets);

/*
 * Where the windows that start at multiples of `word`, a power of two, lie once the data's words
 * are in reverse order. `last` is the offset of the data's last window. Returns how many.
 */
size_t mirror_windows(const uint32_t *offsets, size_t count, size_t last, size_t word,
		      uint32_t *mirrored);

#endif
