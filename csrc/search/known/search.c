#include "search.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Random windows have five distinct bytes or more all but about once in a million times. */
#define MIN_DISTINCT 5

/*
 * STRIDE windows in a row have GRAM bytes in common, so one look at those can rule them all out.
 * The filter holds the patterns' grams, in 2^FILTER_EXTRA bits for each slot.
 */
#define STRIDE 4
#define GRAM (SEARCH_WINDOW - STRIDE + 1)
#define FILTER_EXTRA 4

struct search {
	const uint8_t *patterns;
	const uint32_t *ends;
	size_t count;
	unsigned int slot_bits;
	uint32_t *slots; /* open addressing: 1 + a window's place in `patterns`, or 0 */
	uint64_t *filter;
};

static uint64_t window_at(const uint8_t *bytes)
{
	uint64_t window;

	memcpy(&window, bytes, sizeof(window));
	return window;
}

static uint64_t hash(uint64_t value, unsigned int bits)
{
	return value * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* For the gram at the start of `window`. */
static uint64_t filter_bit(const struct search *search, uint64_t window)
{
	return hash(window & ((1ULL << 8 * GRAM) - 1), search->slot_bits + FILTER_EXTRA);
}

static bool passes_filter(const struct search *search, uint64_t window)
{
	uint64_t bit = filter_bit(search, window);

	return search->filter[bit / 64] >> bit % 64 & 1;
}

/* The slot that holds `window`, or the empty one where it belongs. */
static uint32_t *slot_for(const struct search *search, uint64_t window)
{
	size_t slot = hash(window, search->slot_bits);

	while (search->slots[slot] &&
	       window_at(search->patterns + search->slots[slot] - 1) != window)
		slot = (slot + 1) & (((size_t)1 << search->slot_bits) - 1);
	return &search->slots[slot];
}

/* Memory is full of runs of one byte and of counting tables, so those prove nothing. */
static bool is_telling(const uint8_t *window)
{
	int distinct = 0, equal_steps = 0;

	for (size_t i = 0; i < SEARCH_WINDOW; i++) {
		distinct += !memchr(window, window[i], i);
		equal_steps += i >= 2 && window[i] - window[i - 1] == window[i - 1] - window[i - 2];
	}
	return distinct >= MIN_DISTINCT && equal_steps < SEARCH_WINDOW / 2;
}

struct search *search_new(const uint8_t *patterns, const uint32_t *ends, size_t count)
{
	struct search *search = malloc(sizeof(*search));
	size_t total = count ? ends[count - 1] : 0;

	if (!search)
		return NULL;
	*search = (struct search){
		.patterns = patterns, .ends = ends, .count = count, .slot_bits = 13
	};
	while (((size_t)1 << search->slot_bits) < 2 * total)
		search->slot_bits++;
	search->slots = calloc((size_t)1 << search->slot_bits, sizeof(*search->slots));
	search->filter = calloc((size_t)1 << (search->slot_bits + FILTER_EXTRA - 3), 1);
	if (!search->slots || !search->filter) {
		search_free(search);
		return NULL;
	}
	for (size_t pattern = 0, at = 0; pattern < count; at = ends[pattern++]) {
		for (; at + SEARCH_WINDOW <= ends[pattern]; at++) {
			uint64_t window = window_at(patterns + at);
			uint32_t *slot = slot_for(search, window);

			if (*slot || !is_telling(patterns + at))
				continue;
			*slot = (uint32_t)at + 1;
			for (int skipped = 0; skipped < STRIDE; skipped++) {
				uint64_t bit = filter_bit(search, window >> 8 * skipped);

				search->filter[bit / 64] |= (uint64_t)1 << bit % 64;
			}
		}
	}
	return search;
}

void search_free(struct search *search)
{
	if (search) {
		free(search->slots);
		free(search->filter);
	}
	free(search);
}

static size_t pattern_at(const struct search *search, size_t place)
{
	size_t low = 0, high = search->count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (search->ends[middle] <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Grows the match of data[offset] with patterns[place] in both directions. */
static struct search_run grow(const struct search *search, const uint8_t *data, size_t size,
			      size_t offset, size_t place)
{
	size_t pattern = pattern_at(search, place), length = 0;
	size_t first = pattern ? search->ends[pattern - 1] : 0;

	while (offset > 0 && place > first && data[offset - 1] == search->patterns[place - 1])
		offset--, place--;
	while (offset + length < size && place + length < search->ends[pattern] &&
	       data[offset + length] == search->patterns[place + length])
		length++;
	return (struct search_run){ offset, pattern, place - first, length };
}

size_t search_find(const struct search *shared, const uint8_t *data, size_t size, size_t *position,
		   const uint32_t *shortest, struct search_run *runs, size_t capacity)
{
	const struct search search = *shared; /* a local copy stays in registers */
	size_t found = 0, at;

	for (at = *position; at + SEARCH_WINDOW <= size && found < capacity; at++) {
		uint32_t slot;

		while (at + STRIDE - 1 + SEARCH_WINDOW <= size &&
		       __builtin_expect(!passes_filter(&search, window_at(data + at + STRIDE - 1)),
					1))
			at += STRIDE;
		if (at + SEARCH_WINDOW > size)
			break;
		slot = *slot_for(&search, window_at(data + at));
		if (slot) {
			runs[found] = grow(&search, data, size, at, slot - 1);
			at = runs[found].offset + runs[found].size - SEARCH_WINDOW;
			found += runs[found].size >= shortest[runs[found].pattern];
		}
	}
	*position = at;
	return found;
}
