/*
 * There are thousands of layouts for each width, too many to list, so the index holds what they
 * share. Words of 1, 2, 4 or 8 bytes repeat their tag every 8 bytes. So the XOR of 8 bytes with the
 * next 8, their "difference", has no tag, and without its trailing zeros it has no shift either.
 * One look at a filter, at an address, rules out every layout. Where it does not, the index
 * says which limbs these would be, and the zeros say the shift.
 */
#include "limbs.h"

#include <stdlib.h>
#include <string.h>

#define HIT_BITS 64
#define FAR 8
#define NEAR 4 /* three aligned words of 4 bytes can be a hit, and are too short for FAR */

/* A block has one look at each misalignment, so words that are not aligned must fill 40 bytes. */
#define BLOCK 24

/* Narrow limbs differ in few bits, so an anchor takes in differences until it has enough. */
#define ANCHOR_BITS 10
#define ANCHOR_STEPS 8

#define FILTER_EXTRA 4 /* the filter has 2^this bits for each slot */
#define MIX 0x9e3779b97f4a7c15
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Where a difference arises: at limbs[place] and those after it, or before it if `descending`. */
struct anchor {
	uint32_t check, place;
	uint8_t word; /* 0 in an empty slot */
	uint8_t zeros;
	bool descending;
};

struct limbs {
	const uint64_t *limbs;
	const struct limb_row *rows;
	size_t count, anchors;
	unsigned int slot_bits;
	struct anchor *slots; /* open addressing */
	uint64_t *filter;     /* holds each anchor's first difference, and a narrow one's key */
};

struct memory {
	const uint8_t *data;
	size_t size, address;
};

static inline uint64_t difference(const uint8_t *at, size_t distance)
{
	uint64_t first, second;

	memcpy(&first, at, sizeof(first));
	memcpy(&second, at + distance, sizeof(second));
	return first ^ second;
}

static inline uint64_t unshifted_hash(uint64_t value)
{
	return (value >> __builtin_ctzll(value | 1ULL << 63)) * MIX;
}

/* A hash stands for two bits of one word of the filter. */
static inline uint64_t *filter_word(const struct limbs *index, uint64_t hash)
{
	return &index->filter[hash >> (64 + 6 - FILTER_EXTRA - index->slot_bits)];
}

static inline bool in_filter(const struct limbs *index, uint64_t hash)
{
	uint64_t word = *filter_word(index, hash);

	return word >> (hash >> 32) % 64 & word >> (hash >> 26) % 64 & 1;
}

static void add_to_filter(struct limbs *index, uint64_t hash)
{
	*filter_word(index, hash) |= 1ULL << (hash >> 32) % 64 | 1ULL << (hash >> 26) % 64;
}

/* The key of the anchor at `at`, whose first difference is not 0. Returns 0 if there is none. */
static inline uint64_t anchor_key(const uint8_t *at, const uint8_t *end, size_t distance)
{
	int zeros = __builtin_ctzll(difference(at, distance)), bits = 0;
	uint64_t key = distance;

	for (int step = 0; step < ANCHOR_STEPS && at + distance + 8 <= end; step++, at += 8) {
		uint64_t next = difference(at, distance);

		key = (key ^ key >> 29 ^ (next >> zeros | next << (-zeros & 63))) * MIX;
		bits += __builtin_popcountll(next);
		if (bits >= ANCHOR_BITS)
			return key;
	}
	return 0;
}

static size_t first_slot(const struct limbs *index, uint64_t key)
{
	return key >> (64 - index->slot_bits);
}

static size_t next_slot(const struct limbs *index, size_t slot)
{
	return (slot + 1) & (((size_t)1 << index->slot_bits) - 1);
}

static size_t row_start(const struct limbs *index, size_t row)
{
	return row ? index->rows[row - 1].end : 0;
}

static void add_anchor(struct limbs *index, const uint8_t *at, const uint8_t *end, size_t distance,
		       struct anchor anchor)
{
	uint64_t first = difference(at, distance), key = first ? anchor_key(at, end, distance) : 0;
	size_t slot = first_slot(index, key), alike = 0;

	if (!key)
		return;
	anchor.check = (uint32_t)(key >> 8);
	anchor.zeros = (uint8_t)__builtin_ctzll(first);
	for (; index->slots[slot].word; slot = next_slot(index, slot))
		if (index->slots[slot].check == anchor.check && ++alike == 8)
			return; /* a number that repeats itself must not make one long chain */
	index->slots[slot] = anchor;
	add_to_filter(index, unshifted_hash(first));
	if (__builtin_popcountll(first) < ANCHOR_BITS)
		add_to_filter(index, key);
}

/* Lays a row out in `scratch` in both orders, and adds its anchors. With no `scratch`, counts. */
static void add_layout(struct limbs *index, size_t row, uint8_t word, size_t distance,
		       uint8_t *scratch)
{
	size_t start = row_start(index, row), count = index->rows[row].end - start;

	if (!scratch) {
		index->anchors += 2 * count;
		return;
	}
	for (int descending = 0; descending < 2; descending++) {
		size_t first = descending ? start + count - 1 : start, step = descending ? -1 : 1;

		for (size_t i = 0; i < count; i++)
			memcpy(scratch + i * word, &index->limbs[first + i * step], word);
		for (size_t i = 0; i * word + distance + 8 <= count * word; i++)
			add_anchor(index, scratch + i * word, scratch + count * word, distance,
				   (struct anchor){ .place = (uint32_t)(first + i * step),
						    .word = word,
						    .descending = descending });
	}
}

static void add_rows(struct limbs *index, uint8_t *scratch)
{
	for (size_t row = 0; row < index->count; row++) {
		unsigned int width = index->rows[row].width, worth = index->rows[row].worth;

		/* Limbs that tell as many bits as their words have are plain bytes, for search.c.
		 */
		for (uint8_t word = 1; word <= 8; word *= 2)
			if (width <= 8u * word && worth < 8u * word)
				add_layout(index, row, word, FAR, scratch);
		if (width <= 8 * NEAR && worth < 8 * NEAR && 3 * worth >= HIT_BITS)
			add_layout(index, row, NEAR, NEAR, scratch);
	}
}

struct limbs *limbs_new(const uint64_t *limbs, const struct limb_row *rows, size_t count)
{
	struct limbs *index = malloc(sizeof(*index));
	uint8_t *scratch;

	if (!index)
		return NULL;
	*index = (struct limbs){ .limbs = limbs, .rows = rows, .count = count, .slot_bits = 14 };
	add_rows(index, NULL);
	while (((size_t)1 << index->slot_bits) < 2 * index->anchors)
		index->slot_bits++;
	index->slots = calloc((size_t)1 << index->slot_bits, sizeof(*index->slots));
	index->filter = calloc((size_t)1 << (index->slot_bits + FILTER_EXTRA - 3), 1);
	scratch = calloc(row_start(index, count) + 1, sizeof(*limbs));
	if (index->slots && index->filter && scratch) {
		add_rows(index, scratch);
	} else {
		limbs_free(index);
		index = NULL;
	}
	free(scratch);
	return index;
}

void limbs_free(struct limbs *index)
{
	if (index) {
		free(index->slots);
		free(index->filter);
	}
	free(index);
}

static size_t row_of(const struct limbs *index, size_t place)
{
	size_t low = 0, high = index->count - 1;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (index->rows[middle].end <= place)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Memory is full of zeros, ones and counting tables, so such limbs tell less, or nothing. */
static size_t bits_told(const uint64_t *limbs, size_t count, struct limb_row row)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++) {
		int ones = __builtin_popcountll(limbs[i]);
		int most = 4 * (2 * ones < row.width ? ones : row.width - ones);

		if (i < 2 || limbs[i] - limbs[i - 1] != limbs[i - 1] - limbs[i - 2])
			total += most < row.worth ? most : row.worth;
	}
	return total;
}

static uint64_t word_at(const struct memory *memory, size_t offset, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, memory->data + offset, size);
	return word;
}

/* Grows a run from the word at `offset`, over the next limbs with the same tag. It may be empty. */
static struct limb_run grow(const struct limbs *index, const struct memory *memory,
			    const struct anchor *anchor, size_t row, size_t offset, size_t shift)
{
	size_t word = anchor->word, step = anchor->descending ? -1 : 1;
	size_t start = row_start(index, row), length = index->rows[row].end - start;
	size_t place = anchor->place - start, count = 0;
	const uint64_t *limbs = index->limbs + start;
	uint64_t field = ~0ULL >> (64 - index->rows[row].width) << shift;
	uint64_t tag = word_at(memory, offset, word) & ~field;

	while (offset >= word && place - step < length &&
	       word_at(memory, offset - word, word) == (limbs[place - step] << shift | tag))
		offset -= word, place -= step;
	while (offset + (count + 1) * word <= memory->size && place < length &&
	       word_at(memory, offset + count * word, word) == (limbs[place] << shift | tag))
		count++, place += step;
	if (bits_told(limbs + (anchor->descending ? place + 1 : place - count), count,
		      index->rows[row]) < HIT_BITS)
		count = 0;
	return (struct limb_run){ offset, row, count, word, shift, anchor->descending, tag != 0 };
}

/* A limb at bit `bit` of data[at] may belong to several words: the longest run wins, or aligned. */
static void try_anchor(const struct limbs *index, const struct memory *memory,
		       const struct anchor *anchor, size_t at, int bit, struct limb_run *best)
{
	size_t row = row_of(index, anchor->place);
	int room = 8 * anchor->word - index->rows[row].width;
	ptrdiff_t offset = (ptrdiff_t)at + (bit >> 3);

	for (int shift = bit & 7; offset >= 0 && shift <= room; shift += 8, offset--) {
		struct limb_run run = grow(index, memory, anchor, row, offset, shift);
		bool is_aligned = (memory->address + run.offset) % run.word == 0;

		if (run.count * run.word + is_aligned > best->count * best->word && run.count)
			*best = run;
	}
}

static void look_up(const struct limbs *index, const struct memory *memory, size_t at, uint64_t key,
		    int zeros, struct limb_run *best)
{
	for (size_t slot = first_slot(index, key); index->slots[slot].word;
	     slot = next_slot(index, slot)) {
		const struct anchor *anchor = &index->slots[slot];

		if (anchor->check == (uint32_t)(key >> 8))
			try_anchor(index, memory, anchor, at, zeros - anchor->zeros, best);
	}
}

/* `local` is a copy of `index` that stays in registers. */
static ALWAYS_INLINE void look_at(const struct limbs *index, const struct limbs *local,
				  const struct memory *memory, size_t at, size_t distance,
				  struct limb_run *best)
{
	uint64_t first = difference(memory->data + at, distance), key;

	if (__builtin_expect(!in_filter(local, unshifted_hash(first)), 1) || !first)
		return;
	key = anchor_key(memory->data + at, memory->data + memory->size, distance);
	if (key && (__builtin_popcountll(first) >= ANCHOR_BITS || in_filter(local, key)))
		look_up(index, memory, at, key, __builtin_ctzll(first), best);
}

/* Goes to the next run, in blocks that begin at multiples of 8, or else to near the end. */
static ALWAYS_INLINE size_t next_run(const struct limbs *index, struct memory memory, size_t at,
				     struct limb_run *best)
{
	const struct limbs local = *index;

	for (; at + BLOCK + 16 <= memory.size && !best->count; at += BLOCK) {
		const uint8_t *block = memory.data + at;

		if (!(difference(block, 8) | difference(block + 8, 8) | difference(block + 16, 8)))
			continue;
#pragma GCC unroll 24
		for (size_t i = 0; i < BLOCK; i++) {
			if (i % NEAR == 0)
				look_at(index, &local, &memory, at + i, NEAR, best);
			if (i % FAR == 0 || i < FAR)
				look_at(index, &local, &memory, at + i, FAR, best);
		}
	}
	return at;
}

__attribute__((target("bmi,bmi2,popcnt"))) static size_t
next_run_bmi(const struct limbs *index, struct memory memory, size_t at, struct limb_run *best)
{
	return next_run(index, memory, at, best);
}

size_t limbs_find(const struct limbs *index, const uint8_t *data, size_t size, size_t address,
		  size_t *position, const uint32_t *shortest, struct limb_run *runs,
		  size_t capacity)
{
	const struct memory memory = { data, size, address };
	size_t found = 0, at = *position;

	while (at + NEAR + 8 <= size && found < capacity) {
		struct limb_run best = { 0 };

		if ((address + at) % 8 || at + BLOCK + 16 > size) {
			look_at(index, index, &memory, at, NEAR, &best);
			if (at + FAR + 8 <= size)
				look_at(index, index, &memory, at, FAR, &best);
			at++;
		} else if (__builtin_cpu_supports("bmi2")) {
			at = next_run_bmi(index, memory, at, &best);
		} else {
			at = next_run(index, memory, at, &best);
		}
		if (best.count) {
			size_t last = best.offset + best.count * best.word - 8;

			if (best.count >= shortest[best.row])
				runs[found++] = best;
			at = last > at ? last : at;
		}
	}
	*position = at;
	return found;
}

void limbs_mirror(const uint8_t *data, size_t size, uint8_t *mirrored)
{
	for (uint64_t word; size >= 8; size -= 8, mirrored += 8) {
		memcpy(&word, data + size - 8, 8);
		word = __builtin_bswap64(word);
		memcpy(mirrored, &word, 8);
	}
	while (size)
		*mirrored++ = data[--size];
}
