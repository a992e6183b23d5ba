/*
 * Finds decayed copies of known values.
 *
 * The evidence for a stretch of memory is log2 of how much likelier it is if the value lay there,
 * than if a random one of the same form did. For a value that is random, and whatever the memory
 * holds, a stretch from a given start reaches E bits by accident with a chance of at most 2^-E.
 */
#ifndef RK_DAMAGED_H
#define RK_DAMAGED_H

#include <stddef.h>
#include <stdint.h>

enum {
	DAMAGED_ALPHABETS = 16
};

struct damaged_hit {
	uint32_t pattern, start, end; /* the stretch of the pattern */
	uint32_t offset;	      /* of that stretch, in the data */
	uint32_t evidence;	      /* in bits */
};

struct damaged;

/*
 * `bytes` has `count` patterns, which end at `ends`. Each byte has a kind: 0 if it is to be
 * ignored, or else the row of `alphabets` that flags the 256 values it could have had. NULL if
 * memory is short. Threads may share the result.
 */
struct damaged *damaged_new(const uint8_t *bytes, const uint8_t *kinds, const uint32_t *ends,
			    size_t count, const uint8_t *alphabets, double rate);
void damaged_free(struct damaged *search);

/* Finds stretches with `least` bits of evidence. Returns how many, and moves *position. */
size_t damaged_find(const struct damaged *search, uint32_t least, const uint8_t *data, size_t size,
		    size_t *position, struct damaged_hit *hits, size_t capacity);

#endif
