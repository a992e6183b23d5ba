#include "passages.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* STRIDE windows in a row share a gram, so one look at the filter can rule them all out. */
#define STRIDE 4
#define GRAM_MASK ((1ULL << 8 * (SEARCH_WINDOW - STRIDE + 1)) - 1)
#define FILTER_EXTRA 6

/* A place in a pattern where a run may start. Starts are numbered from 1. */
struct start {
	uint32_t place, pattern;
	uint32_t next; /* in the same bucket, or 0 */
};

struct passages {
	const uint8_t *patterns;
	const uint32_t *needs, *ends;
	unsigned int bits; /* enough to number the buckets, and the starts */
	uint32_t *buckets;
	struct start *starts;
	uint64_t *filter;
};

static uint64_t load(const uint8_t *bytes)
{
	uint64_t window;

	memcpy(&window, bytes, sizeof(window));
	return window;
}

static uint64_t mix(uint64_t value, unsigned int bits)
{
	return value * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static uint64_t gram_bit(const struct passages *index, uint64_t window)
{
	return mix(window & GRAM_MASK, index->bits + FILTER_EXTRA);
}

static void add_start(struct passages *index, uint32_t number, uint32_t place, uint32_t pattern)
{
	uint64_t window = load(index->patterns + place);
	uint32_t *bucket = &index->buckets[mix(window, index->bits)];

	index->starts[number] = (struct start){ place, pattern, *bucket };
	*bucket = number;
	for (int skipped = 0; skipped < STRIDE; skipped++) {
		uint64_t bit = gram_bit(index, window >> 8 * skipped);

		index->filter[bit / 64] |= 1ULL << bit % 64;
	}
}

struct passages *passages_new(const uint8_t *patterns, const uint32_t *needs, const uint32_t *ends,
			      size_t count)
{
	struct passages *index = malloc(sizeof(*index));
	size_t total = count ? ends[count - 1] : 0, starts = 0;

	if (!index)
		return NULL;
	*index =
		(struct passages){ .patterns = patterns, .needs = needs, .ends = ends, .bits = 12 };
	for (size_t place = 0; place < total; place++)
		starts += needs[place] != 0;
	while (starts >> index->bits)
		index->bits++;
	index->buckets = calloc((size_t)1 << index->bits, sizeof(*index->buckets));
	index->starts = calloc(starts + 1, sizeof(*index->starts));
	index->filter = calloc((size_t)1 << (index->bits + FILTER_EXTRA - 3), 1);
	if (!index->buckets || !index->starts || !index->filter) {
		passages_free(index);
		return NULL;
	}
	for (uint32_t pattern = 0, place = 0, number = 0; pattern < count; pattern++)
		for (; place < ends[pattern]; place++)
			if (needs[place])
				add_start(index, ++number, place, pattern);
	return index;
}

void passages_free(struct passages *index)
{
	if (index) {
		free(index->buckets);
		free(index->starts);
		free(index->filter);
	}
	free(index);
}

/* The first offset from `at` on whose window the filter does not rule out. */
static size_t next_candidate(const struct passages *index, const uint8_t *data, size_t size,
			     size_t at)
{
	for (; at + STRIDE - 1 + SEARCH_WINDOW <= size; at += STRIDE) {
		uint64_t bit = gram_bit(index, load(data + at + STRIDE - 1));

		if (index->filter[bit / 64] >> bit % 64 & 1)
			break;
	}
	return at;
}

/* Whether a run that is long enough begins at data[at] and `start`, and not before them. */
static bool begins(const struct passages *index, const struct start *start, const uint8_t *data,
		   size_t size, size_t at, struct search_run *run)
{
	const uint8_t *text = index->patterns + start->place;
	size_t first = start->pattern ? index->ends[start->pattern - 1] : 0, length = 0;
	size_t rest = index->ends[start->pattern] - start->place;

	if (at > 0 && start->place > first && data[at - 1] == text[-1])
		return false;
	while (length < rest && at + length < size && data[at + length] == text[length])
		length++;
	*run = (struct search_run){ at, start->pattern, start->place - first, length };
	return length >= index->needs[start->place];
}

/* *position holds an offset and, in its low bits, the start with which to go on there. */
size_t passages_find(const struct passages *index, const uint8_t *data, size_t size,
		     size_t *position, const uint32_t *shortest, struct search_run *runs,
		     size_t capacity)
{
	size_t found = 0, at = *position >> index->bits;
	size_t number = *position - (at << index->bits);

	for (size_t unfiltered = number ? at + 1 : at;; at++) {
		if (at == unfiltered) {
			at = next_candidate(index, data, size, at);
			unfiltered = at + STRIDE;
		}
		if (at + SEARCH_WINDOW > size)
			break;
		if (!number)
			number = index->buckets[mix(load(data + at), index->bits)];
		for (; number && found < capacity; number = index->starts[number].next)
			if (begins(index, &index->starts[number], data, size, at, &runs[found]))
				found += runs[found].size >= shortest[runs[found].pattern];
		if (number)
			break;
	}
	*position = at << index->bits | number;
	return found;
}
